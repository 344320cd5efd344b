-- Version 1. Times are microseconds since 1970.

CREATE TABLE calls (
    id          TEXT PRIMARY KEY,
    version     INTEGER NOT NULL,
    ledger      TEXT NOT NULL,
    payer       TEXT NOT NULL,
    agent       TEXT NOT NULL,
    key         TEXT,
    fingerprint TEXT NOT NULL,
    matchable   INTEGER NOT NULL,
    owner       TEXT,
    queue       TEXT,
    document    TEXT NOT NULL
) STRICT;
CREATE INDEX calls_by_scope ON calls (ledger, payer, agent, id);
CREATE UNIQUE INDEX calls_by_key ON calls (ledger, payer, agent, key) WHERE key IS NOT NULL;
-- It holds all that a search for a repeated call reads, as the rows are large.
CREATE INDEX calls_by_fingerprint ON calls (fingerprint, ledger, payer, agent, id, owner, matchable) WHERE matchable;
CREATE INDEX calls_by_queue ON calls (ledger, queue, id) WHERE queue IS NOT NULL;

CREATE TABLE transaction_ids (
    ledger TEXT NOT NULL,
    id     TEXT NOT NULL,
    PRIMARY KEY (ledger, id)
) STRICT, WITHOUT ROWID;

-- What spends of one kind have in common. `held` and `spent` are cached sums over them.
CREATE TABLE series (
    id      INTEGER PRIMARY KEY,
    ledger  TEXT NOT NULL,
    payer   TEXT NOT NULL,
    measure TEXT NOT NULL,
    agent   TEXT NOT NULL,
    tool    TEXT NOT NULL,
    held    BLOB NOT NULL DEFAULT x'',
    spent   BLOB NOT NULL DEFAULT x'',
    UNIQUE (ledger, payer, measure, agent, tool)
) STRICT;

-- The facts. An amount is decimal text because it can pass 64 bits.
CREATE TABLE spends (
    id     TEXT PRIMARY KEY,
    series INTEGER NOT NULL,
    at     INTEGER NOT NULL,
    amount TEXT NOT NULL,
    held   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
-- Time comes first, so that a commit's spends share a page.
CREATE INDEX spends_by_time ON spends (at, series, amount) WHERE NOT held;

-- A cache of running totals; see totals.rs.
CREATE TABLE totals (
    series  INTEGER NOT NULL,
    level   INTEGER NOT NULL,
    start   INTEGER NOT NULL,
    running BLOB NOT NULL,
    PRIMARY KEY (series, level, start)
) STRICT, WITHOUT ROWID;

CREATE TABLE audit (
    sequence        INTEGER PRIMARY KEY,
    at              INTEGER NOT NULL,
    ledger          TEXT NOT NULL,
    agent           TEXT NOT NULL,
    tool            TEXT NOT NULL,
    outcome         TEXT NOT NULL,
    transaction_ids TEXT NOT NULL,
    detail          TEXT NOT NULL,
    hash            TEXT NOT NULL
) STRICT;

-- An index of audit.transaction_ids, short of the newest entries; see audit.rs.
CREATE TABLE audit_transactions (
    id       TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    PRIMARY KEY (id, sequence)
) STRICT, WITHOUT ROWID;

CREATE TABLE audit_head (
    only     INTEGER PRIMARY KEY CHECK (only = 1),
    sequence INTEGER NOT NULL,
    hash     TEXT NOT NULL
) STRICT;

CREATE TABLE notes (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;
