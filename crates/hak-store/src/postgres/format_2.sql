-- From format 1 to format 2: the tables. The functions are in format_2_functions.sql.

-- A process of format 1 locks hak_state before it writes, and then reads the format there.
LOCK TABLE hak_state;

DROP FUNCTION hak_apply, hak_put_spend, hak_usage, hak_buckets, hak_rebuild_totals, hak_key_digest;

-- Random, so that a process can tell when its tables have been replaced by another store's.
ALTER TABLE hak_state ADD COLUMN store uuid NOT NULL DEFAULT gen_random_uuid();

-- Each transaction of changes, by the token that its process gave it, so that it is applied at
-- most once. `results` is null if the process gave up on it before it arrived.
CREATE TABLE hak_commits (
    token   uuid PRIMARY KEY,
    results text[]
);

-- Indexed in place of the scope and the tag, which may be longer than an index entry.
CREATE FUNCTION hak_tag_digest(ledger text, payer text, agent text, tag text) RETURNS bytea
LANGUAGE sql STABLE AS $$
    SELECT sha256(convert_to(ARRAY[ledger, payer, agent, tag]::text, 'UTF8'))
$$;

CREATE TABLE hak_tags (
    call   text COLLATE "C",
    digest bytea,
    tag    text NOT NULL,
    -- Null only for a moment, within the transaction that removes the tag.
    at     bigint,
    PRIMARY KEY (call, digest)
);
-- The time is Timestamp::MAX.
INSERT INTO hak_tags
SELECT id, hak_tag_digest(ledger, payer, agent, 'key:' || key), 'key:' || key, 253402207200999999
FROM hak_calls WHERE key IS NOT NULL;
CREATE INDEX hak_tags_by_time ON hak_tags (digest, at, call) WHERE at IS NOT NULL;

UPDATE hak_calls SET queue = 'upgrade' WHERE matchable OR queue IS NOT NULL;
-- The kit also rewrites the calls since an unfinished payroll, which may have paid the rows that it left.
UPDATE hak_calls SET queue = 'upgrade' FROM (
    SELECT ledger, payer, agent, min(id) AS id FROM hak_calls
    WHERE matchable AND document LIKE '%"independent":true%' GROUP BY 1, 2, 3
) AS payroll
WHERE (hak_calls.ledger, hak_calls.payer, hak_calls.agent) = (payroll.ledger, payroll.payer, payroll.agent)
    AND hak_calls.id > payroll.id;
-- A call's key moves into its document, which is otherwise left to the letter as it is.
UPDATE hak_calls SET document = '{"key":' || to_json(key)::text || ',' || substr(document, 2)
WHERE key IS NOT NULL AND document LIKE '{"format":1,%';
ALTER TABLE hak_calls
    DROP COLUMN key, DROP COLUMN key_digest, DROP COLUMN fingerprint, DROP COLUMN matchable, DROP COLUMN owner;

CREATE FUNCTION hak_ids_in_format_1(document text) RETURNS text[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        SELECT coalesce(
            item #>> '{state,sent,stamp,id}',
            item #>> '{state,handed,stamp,id}',
            item #>> '{state,succeeded,transactionId}',
            item #>> '{state,failed,id}',
            item ->> 'id'
        )
        -- jsonb cannot hold U+0000, which a memo can.
        FROM CAST(replace(document, E'\\u0000', E'\\u0020') AS jsonb) AS parsed,
            unnest(ARRAY['steps', 'charges']) AS list,
            jsonb_array_elements(parsed -> list) AS item
    );
EXCEPTION
    -- One damaged document must not keep the store from opening.
    WHEN data_exception THEN RETURN '{}';
END $$;

-- An id that no document of format 1 still names stays taken, with no call.
ALTER TABLE hak_transaction_ids ADD COLUMN call text COLLATE "C";
-- An upsert, because the planner might read every document again for each id of a join.
INSERT INTO hak_transaction_ids (ledger, id, call)
SELECT c.ledger, named.id, min(c.id)
FROM hak_calls c, unnest(hak_ids_in_format_1(c.document)) AS named (id)
WHERE named.id IS NOT NULL GROUP BY c.ledger, named.id
ON CONFLICT (ledger, id) DO UPDATE SET call = excluded.call;
DROP FUNCTION hak_ids_in_format_1;

ALTER TABLE hak_spends ADD COLUMN recipient text COLLATE "C";

-- A cache of running totals, laid out as sqlite/totals.rs describes.
ALTER TABLE hak_series DROP COLUMN spent;
DROP TABLE hak_totals;
CREATE TABLE hak_totals (
    series  bigint,
    start   bigint,
    running numeric NOT NULL,
    PRIMARY KEY (series, start)
);
