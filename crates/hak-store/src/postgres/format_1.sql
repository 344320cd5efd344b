-- Version 1. Times are microseconds since 1970. Text compares by its bytes, as it does in Rust.

-- One row, which every writer locks first: changes are serial across all processes.
CREATE TABLE hak_state (
    one            boolean PRIMARY KEY DEFAULT true CHECK (one),
    version        integer NOT NULL,
    audit_sequence bigint NOT NULL,
    audit_hash     text NOT NULL
);
INSERT INTO hak_state VALUES (true, 0, 0, '');

CREATE TABLE hak_calls (
    id          text COLLATE "C" PRIMARY KEY,
    version     bigint NOT NULL,
    ledger      text COLLATE "C" NOT NULL,
    payer       text COLLATE "C" NOT NULL,
    agent       text COLLATE "C" NOT NULL,
    key         text,
    -- Indexed in place of the key, which may be longer than an index entry.
    key_digest  bytea,
    fingerprint text COLLATE "C" NOT NULL,
    matchable   boolean NOT NULL,
    owner       text,
    queue       text COLLATE "C",
    document    text NOT NULL
);
CREATE INDEX hak_calls_by_scope ON hak_calls (ledger, payer, agent, id);
CREATE UNIQUE INDEX hak_calls_by_key ON hak_calls (key_digest) WHERE key_digest IS NOT NULL;
CREATE INDEX hak_calls_by_fingerprint ON hak_calls (fingerprint, ledger, payer, agent, id) WHERE matchable;
CREATE INDEX hak_calls_by_queue ON hak_calls (ledger, queue, id) WHERE queue IS NOT NULL;

CREATE FUNCTION hak_key_digest(ledger text, payer text, agent text, key text) RETURNS bytea
LANGUAGE sql STABLE STRICT AS $$
    SELECT sha256(convert_to(ARRAY[ledger, payer, agent, key]::text, 'UTF8'))
$$;

CREATE TABLE hak_transaction_ids (
    ledger text COLLATE "C",
    id     text COLLATE "C",
    PRIMARY KEY (ledger, id)
);

-- What spends of one kind have in common. `held` and `spent` are cached sums over them.
CREATE TABLE hak_series (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    ledger  text COLLATE "C" NOT NULL,
    payer   text COLLATE "C" NOT NULL,
    measure text COLLATE "C" NOT NULL,
    agent   text COLLATE "C" NOT NULL,
    tool    text COLLATE "C" NOT NULL,
    held    numeric NOT NULL DEFAULT 0,
    spent   numeric NOT NULL DEFAULT 0,
    UNIQUE (ledger, payer, measure, agent, tool)
);

-- The facts.
CREATE TABLE hak_spends (
    id     text COLLATE "C" PRIMARY KEY,
    series bigint NOT NULL,
    at     bigint NOT NULL,
    amount numeric NOT NULL,
    held   boolean NOT NULL
);
CREATE INDEX hak_spends_by_time ON hak_spends (series, at) WHERE NOT held;

-- A cache of running totals, laid out as sqlite/totals.rs describes.
CREATE TABLE hak_totals (
    series  bigint,
    level   integer,
    start   bigint,
    running numeric NOT NULL,
    PRIMARY KEY (series, level, start)
);

-- The bucket that holds an instant at each level, and the bucket around that one.
CREATE FUNCTION hak_buckets(at bigint)
RETURNS TABLE (level integer, start bigint, outer_start bigint, outer_end bigint)
LANGUAGE sql IMMUTABLE AS $$
    SELECT bits, (at >> bits) << bits, (at >> outer_bits) << outer_bits, at | ((1::bigint << outer_bits) - 1)
    FROM (VALUES (16, 23), (23, 30), (30, 37), (37, 62)) AS levels (bits, outer_bits)
$$;

CREATE TABLE hak_audit (
    sequence        bigint PRIMARY KEY,
    at              bigint NOT NULL,
    ledger          text NOT NULL,
    agent           text NOT NULL,
    tool            text NOT NULL,
    outcome         text NOT NULL,
    transaction_ids text[] NOT NULL,
    detail          text NOT NULL,
    hash            text NOT NULL
);
CREATE INDEX hak_audit_by_transaction ON hak_audit USING gin (transaction_ids);

CREATE TABLE hak_notes (
    name  text COLLATE "C" PRIMARY KEY,
    value text NOT NULL
);

CREATE FUNCTION hak_usage(meter jsonb, OUT in_window numeric, OUT on_hold numeric)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    since bigint := meter->>'start';
    measures text[] := ARRAY(SELECT jsonb_array_elements_text(meter->'measures'));
BEGIN
    SELECT coalesce(sum(s.spent - whole.amount - part.amount), 0), coalesce(sum(s.held), 0)
    INTO in_window, on_hold
    FROM hak_series s,
        LATERAL (
            SELECT coalesce(sum((
                SELECT t.running FROM hak_totals t
                WHERE t.series = s.id AND t.level = b.level AND t.start >= b.outer_start AND t.start < b.start
                ORDER BY t.start DESC LIMIT 1
            )), 0) AS amount
            FROM hak_buckets(since) b
        ) whole,
        LATERAL (
            SELECT coalesce(sum(f.amount), 0) AS amount FROM hak_spends f
            WHERE NOT f.held AND f.series = s.id AND f.at >= (since >> 16) << 16 AND f.at < since
        ) part
    WHERE s.ledger = meter->>'ledger' AND s.payer = meter->>'payer' AND s.measure = ANY (measures)
        AND (meter->>'agent' IS NULL OR s.agent = meter->>'agent')
        AND (meter->>'tools' IS NULL OR meter->'tools' ? s.tool);
    in_window := least(in_window, 340282366920938463463374607431768211455);
    on_hold := least(on_hold, 340282366920938463463374607431768211455);
END $$;

CREATE FUNCTION hak_put_spend(spend jsonb, moment bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    new_amount numeric := spend->>'amount';
    is_held boolean := spend->>'held';
    was hak_spends;
    more_held numeric;
    more_spent numeric;
    b record;
BEGIN
    SELECT * INTO was FROM hak_spends WHERE id = spend->>'id';
    IF NOT FOUND THEN
        IF new_amount = 0 THEN RETURN; END IF;
        was := ROW(spend->>'id', NULL, moment, 0, false);
        SELECT id INTO was.series FROM hak_series WHERE (ledger, payer, measure, agent, tool)
            = (spend->>'ledger', spend->>'payer', spend->>'measure', spend->>'agent', spend->>'tool');
        IF NOT FOUND THEN
            INSERT INTO hak_series (ledger, payer, measure, agent, tool)
            VALUES (spend->>'ledger', spend->>'payer', spend->>'measure', spend->>'agent', spend->>'tool')
            RETURNING id INTO was.series;
        END IF;
        INSERT INTO hak_spends VALUES (was.id, was.series, moment, new_amount, is_held);
    ELSIF new_amount = 0 THEN
        DELETE FROM hak_spends WHERE id = was.id;
    ELSIF (new_amount, is_held) = (was.amount, was.held) THEN
        RETURN;
    ELSE
        UPDATE hak_spends SET amount = new_amount, held = is_held WHERE id = was.id;
    END IF;

    more_held := new_amount * is_held::integer - was.amount * was.held::integer;
    more_spent := new_amount - was.amount - more_held;
    UPDATE hak_series SET held = held + more_held, spent = spent + more_spent WHERE id = was.series;
    IF more_spent = 0 THEN RETURN; END IF;
    FOR b IN SELECT * FROM hak_buckets(was.at) LOOP
        -- A bucket that is new carries on from the one before it.
        INSERT INTO hak_totals VALUES (was.series, b.level, b.start, coalesce((
            SELECT running FROM hak_totals
            WHERE series = was.series AND level = b.level AND start >= b.outer_start AND start < b.start
            ORDER BY start DESC LIMIT 1
        ), 0)) ON CONFLICT DO NOTHING;
        UPDATE hak_totals SET running = running + more_spent
        WHERE series = was.series AND level = b.level AND start BETWEEN b.start AND b.outer_end;
    END LOOP;
END $$;

-- Applies a change, but for its audit entry. Returns null if it did, -1 for a conflict, or the
-- index of the first limit that it would pass.
CREATE FUNCTION hak_apply(change jsonb, moment bigint) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    c hak_calls;
    item jsonb;
    place integer := 0;
BEGIN
    IF jsonb_typeof(change->'call') = 'object' THEN
        c := jsonb_populate_record(c, change->'call');
        c.key_digest := hak_key_digest(c.ledger, c.payer, c.agent, c.key);
        IF c.version = 1 THEN
            INSERT INTO hak_calls SELECT c.* ON CONFLICT DO NOTHING;
        ELSE
            UPDATE hak_calls SET (version, key, key_digest, matchable, owner, queue, document)
                = (c.version, c.key, c.key_digest, c.matchable, c.owner, c.queue, c.document)
            WHERE id = c.id AND version = c.version - 1;
        END IF;
        IF NOT FOUND THEN RETURN -1; END IF;
        INSERT INTO hak_transaction_ids SELECT c.ledger, jsonb_array_elements_text(change->'transaction_ids');
    END IF;
    FOR item IN SELECT jsonb_array_elements(change->'spends') LOOP
        PERFORM hak_put_spend(item, moment);
    END LOOP;
    FOR item IN SELECT jsonb_array_elements(change->'limits') LOOP
        IF (SELECT least(in_window + on_hold, 340282366920938463463374607431768211455) FROM hak_usage(item->'meter'))
            > (item->>'limit')::numeric
        THEN
            RAISE SQLSTATE 'HAK01';
        END IF;
        place := place + 1;
    END LOOP;
    FOR item IN SELECT jsonb_array_elements(change->'notes') LOOP
        INSERT INTO hak_notes VALUES (item->>0, item->>1) ON CONFLICT (name) DO UPDATE SET value = excluded.value;
    END LOOP;
    RETURN NULL;
EXCEPTION
    -- Reaching here undoes what the function wrote.
    WHEN unique_violation THEN RETURN -1;
    WHEN SQLSTATE 'HAK01' THEN RETURN place;
END $$;

CREATE FUNCTION hak_rebuild_totals() RETURNS void LANGUAGE sql AS $$
    SELECT FROM hak_state FOR UPDATE;
    DELETE FROM hak_totals;
    INSERT INTO hak_totals
    SELECT f.series, b.level, b.start,
        sum(sum(f.amount)) OVER (PARTITION BY f.series, b.level, b.outer_start ORDER BY b.start)
    FROM hak_spends f, hak_buckets(f.at) b
    WHERE NOT f.held
    GROUP BY f.series, b.level, b.outer_start, b.start;
    UPDATE hak_series SET held = 0, spent = 0;
    UPDATE hak_series s SET held = coalesce(f.held, 0), spent = coalesce(f.spent, 0)
    FROM (
        SELECT series, sum(amount) FILTER (WHERE held) AS held, sum(amount) FILTER (WHERE NOT held) AS spent
        FROM hak_spends GROUP BY series
    ) f
    WHERE f.series = s.id;
$$;
