-- From format 1 to format 2.

-- Random, so that a process can tell when its file has been overwritten with another store.
CREATE TABLE identity (id BLOB NOT NULL) STRICT;
INSERT INTO identity VALUES (randomblob(16));

ALTER TABLE calls RENAME TO calls_1;
CREATE TABLE calls (
    id       TEXT PRIMARY KEY,
    version  INTEGER NOT NULL,
    ledger   TEXT NOT NULL,
    payer    TEXT NOT NULL,
    agent    TEXT NOT NULL,
    queue    TEXT,
    document TEXT NOT NULL
) STRICT;
-- A call's key moves into its document, which is otherwise left to the letter as it is.
INSERT INTO calls
SELECT id, version, ledger, payer, agent, iif(matchable OR queue IS NOT NULL, 'upgrade', NULL),
    iif(key IS NOT NULL AND document LIKE '{"format":1,%', '{"key":' || json_quote(key) || ',' || substr(document, 2), document)
FROM calls_1;

CREATE TABLE tags (
    call   TEXT NOT NULL,
    tag    TEXT NOT NULL,
    ledger TEXT NOT NULL,
    payer  TEXT NOT NULL,
    agent  TEXT NOT NULL,
    at     INTEGER NOT NULL,
    PRIMARY KEY (call, tag)
) STRICT, WITHOUT ROWID;
-- The time is Timestamp::MAX.
INSERT INTO tags
SELECT id, 'key:' || key, ledger, payer, agent, 253402207200999999 FROM calls_1 WHERE key IS NOT NULL;
CREATE INDEX tags_by_time ON tags (tag, ledger, payer, agent, at, call);

-- The kit also rewrites the calls since an unfinished payroll, which may have paid the rows that it left.
UPDATE calls SET queue = 'upgrade' FROM (
    SELECT ledger, payer, agent, min(id) AS id FROM calls_1
    WHERE matchable AND document LIKE '%"independent":true%' GROUP BY 1, 2, 3
) AS payroll
WHERE (calls.ledger, calls.payer, calls.agent) = (payroll.ledger, payroll.payer, payroll.agent) AND calls.id > payroll.id;

DROP TABLE calls_1;
CREATE INDEX calls_by_scope ON calls (ledger, payer, agent, id);
CREATE INDEX calls_by_queue ON calls (ledger, queue, id) WHERE queue IS NOT NULL;

-- An id that no document of format 1 still names stays taken, with no call.
ALTER TABLE transaction_ids ADD COLUMN call TEXT;
-- An upsert, because the planner would read every document again for each id of a join.
INSERT INTO transaction_ids (ledger, id, call)
SELECT ledger, id, call FROM (
    SELECT calls.id AS call, ledger, coalesce(
        item.value ->> '$.state.sent.stamp.id',
        item.value ->> '$.state.handed.stamp.id',
        item.value ->> '$.state.succeeded.transactionId',
        item.value ->> '$.state.failed.id',
        item.value ->> '$.id'
    ) AS id
    FROM calls,
        (SELECT '$.steps' AS path UNION ALL SELECT '$.charges') AS list,
        json_each(iif(json_valid(document), document, '{}'), list.path) AS item
    WHERE item.type = 'object'
)
WHERE id IS NOT NULL
ON CONFLICT DO UPDATE SET call = excluded.call;

ALTER TABLE spends ADD COLUMN recipient TEXT;
DROP INDEX spends_by_time;
CREATE INDEX spends_by_time ON spends (series, at, amount) WHERE NOT held;

-- A cache of running totals, which totals.rs describes and fills.
ALTER TABLE series DROP COLUMN spent;
DROP TABLE totals;
CREATE TABLE totals (
    series  INTEGER NOT NULL,
    start   INTEGER NOT NULL,
    running BLOB NOT NULL,
    PRIMARY KEY (series, start)
) STRICT, WITHOUT ROWID;
