-- The functions of format 2. encode.rs makes their JSON, and failure.rs reads their HAK codes.

-- Runs first in every transaction. A later format must keep it, so that this one can refuse to go on.
CREATE FUNCTION hak_require(wanted_format integer, wanted_store uuid) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    state record;
BEGIN
    SELECT version, store INTO state FROM hak_state WHERE one;
    IF state.version > wanted_format THEN
        RAISE SQLSTATE 'HAK01' USING MESSAGE = state.version;
    ELSIF (state.version, state.store) IS DISTINCT FROM (wanted_format, wanted_store) THEN
        RAISE SQLSTATE 'HAK02';
    END IF;
END $$;

CREATE FUNCTION hak_now() RETURNS bigint LANGUAGE sql AS $$
    SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint
$$;

-- Totals

CREATE FUNCTION hak_bucket_of(at bigint) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT (at >> 22) << 22
$$;

-- What a series settled in the buckets that start at or before a time.
CREATE FUNCTION hak_running_total(of_series bigint, at bigint) RETURNS numeric LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(
        (SELECT running FROM hak_totals WHERE series = of_series AND start <= at ORDER BY start DESC LIMIT 1), 0
    );
END $$;

-- Sums stop at the greatest amount, 2^128 - 1.
CREATE FUNCTION hak_saturate(amount numeric) RETURNS numeric LANGUAGE sql IMMUTABLE AS $$
    SELECT least(coalesce(amount, 0), 340282366920938463463374607431768211455)
$$;

CREATE FUNCTION hak_usage(meter jsonb, moment bigint, OUT in_window numeric, OUT on_hold numeric)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    since bigint := greatest(coalesce((meter->>'start')::bigint, moment - (meter->>'length')::bigint), 0);
    bucket bigint := hak_bucket_of(since);
    measures text[] := ARRAY(SELECT jsonb_array_elements_text(meter->'measures'));
BEGIN
    IF meter->>'end' IS NOT NULL AND (moment < since OR moment >= (meter->>'end')::bigint) THEN
        RAISE SQLSTATE 'HAK03' USING MESSAGE = moment;
    END IF;
    SELECT hak_saturate(sum(s.held)), hak_saturate(sum(
        hak_running_total(s.id, 9223372036854775807) - hak_running_total(s.id, bucket - 1) - (
            SELECT coalesce(sum(f.amount), 0) FROM hak_spends f
            WHERE NOT f.held AND f.series = s.id AND f.at >= bucket AND f.at < since
        )
    ))
    INTO on_hold, in_window
    FROM hak_series s
    WHERE s.ledger = meter->>'ledger' AND s.payer = meter->>'payer' AND s.measure = ANY (measures)
        AND (meter->>'agent' IS NULL OR s.agent = meter->>'agent')
        AND (meter->>'tools' IS NULL OR meter->'tools' ? s.tool);
END $$;

CREATE FUNCTION hak_series_of(spend jsonb) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    series bigint;
BEGIN
    SELECT id INTO series FROM hak_series WHERE (ledger, payer, measure, agent, tool)
        = (spend->>'ledger', spend->>'payer', spend->>'measure', spend->>'agent', spend->>'tool');
    IF NOT FOUND THEN
        INSERT INTO hak_series (ledger, payer, measure, agent, tool)
        VALUES (spend->>'ledger', spend->>'payer', spend->>'measure', spend->>'agent', spend->>'tool')
        RETURNING id INTO series;
    END IF;
    RETURN series;
END $$;

CREATE FUNCTION hak_put_spends(spends jsonb, moment bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    spend jsonb;
    fact hak_spends;
    -- Each spend as it now is, and the negative of what it was.
    additions hak_spends[];
    more record;
BEGIN
    FOR spend IN SELECT jsonb_array_elements(spends) LOOP
        SELECT * INTO fact FROM hak_spends WHERE id = spend->>'id';
        IF FOUND THEN
            fact.amount := -fact.amount;
            additions := array_append(additions, fact);
        END IF;
        IF spend->>'amount' = '0' THEN
            DELETE FROM hak_spends WHERE id = fact.id;
            CONTINUE;
        END IF;
        INSERT INTO hak_spends (id, series, at, amount, held, recipient) VALUES (
            spend->>'id', coalesce(fact.series, hak_series_of(spend)), moment,
            (spend->>'amount')::numeric, (spend->>'held')::boolean, spend->>'recipient'
        )
        ON CONFLICT (id) DO UPDATE SET amount = excluded.amount, held = excluded.held
        RETURNING * INTO fact;
        additions := array_append(additions, fact);
    END LOOP;

    FOR more IN
        SELECT series, hak_bucket_of(at) AS bucket, held, sum(amount) AS amount
        FROM unnest(additions) GROUP BY 1, 2, 3 HAVING sum(amount) <> 0
    LOOP
        IF more.held THEN
            UPDATE hak_series SET held = held + more.amount WHERE id = more.series;
        ELSE
            INSERT INTO hak_totals VALUES (more.series, more.bucket, hak_running_total(more.series, more.bucket))
            ON CONFLICT DO NOTHING;
            UPDATE hak_totals SET running = running + more.amount WHERE series = more.series AND start >= more.bucket;
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION hak_rebuild_totals() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    LOCK TABLE hak_spends IN SHARE ROW EXCLUSIVE MODE;
    DELETE FROM hak_totals;
    INSERT INTO hak_totals
    SELECT series, bucket, sum(sum(amount)) OVER (PARTITION BY series ORDER BY bucket)
    FROM hak_spends, hak_bucket_of(at) AS bucket WHERE NOT held GROUP BY series, bucket;
    UPDATE hak_series SET held = 0;
    UPDATE hak_series s SET held = f.amount
    FROM (SELECT series, sum(amount) AS amount FROM hak_spends WHERE held GROUP BY series) f
    WHERE f.series = s.id;
END $$;

-- Calls

-- The latest holders of each tag in a list of [tag, earliest time], with the tag's place there.
CREATE FUNCTION hak_holders(scope jsonb, queries jsonb, most bigint)
RETURNS TABLE (place bigint, tag text, call text, at bigint) LANGUAGE sql STABLE AS $$
    SELECT q.place, q.query->>0, latest.call, latest.at
    FROM jsonb_array_elements(queries) WITH ORDINALITY AS q (query, place), LATERAL (
        SELECT t.call, t.at FROM hak_tags t
        WHERE t.digest = hak_tag_digest(scope->>'ledger', scope->>'payer', scope->>'agent', q.query->>0)
            AND t.at >= (q.query->>1)::bigint
        ORDER BY t.at DESC, t.call DESC LIMIT most
    ) latest
$$;

-- Writes the call of a change and what belongs to it, or raises HAK04 with the reason not to.
CREATE FUNCTION hak_put_call(change jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c hak_calls := jsonb_populate_record(NULL::hak_calls, change->'call');
    scope jsonb := jsonb_build_object('ledger', c.ledger, 'payer', c.payer, 'agent', c.agent);
    overlooked text[] COLLATE "C" := ARRAY(SELECT jsonb_array_elements_text(change->'except')) || c.id;
    taken bigint;
BEGIN
    IF c.version = 1 THEN
        INSERT INTO hak_calls SELECT c.* ON CONFLICT DO NOTHING;
    ELSE
        UPDATE hak_calls SET (version, queue, document) = (c.version, c.queue, c.document)
        WHERE id = c.id AND version = c.version - 1;
    END IF;
    IF NOT FOUND THEN RAISE SQLSTATE 'HAK04' USING MESSAGE = 'conflict'; END IF;

    INSERT INTO hak_transaction_ids (ledger, id, call)
    SELECT c.ledger, jsonb_array_elements_text(change->'transaction_ids'), c.id ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS taken = ROW_COUNT;
    IF taken < jsonb_array_length(change->'transaction_ids') THEN
        RAISE SQLSTATE 'HAK04' USING MESSAGE = 'conflict';
    END IF;

    -- Of this many holders, one at least is not overlooked.
    IF EXISTS (
        SELECT FROM hak_holders(scope, change->'unless_held', cardinality(overlooked) + 1)
        WHERE call <> ALL (overlooked)
    ) THEN
        RAISE SQLSTATE 'HAK04' USING MESSAGE = 'tag held';
    END IF;

    -- Removing a tag in two steps leaves the planner no index but the primary key to find it by.
    INSERT INTO hak_tags (call, digest, tag, at)
    SELECT c.id, hak_tag_digest(c.ledger, c.payer, c.agent, key), key, value::bigint
    FROM jsonb_each_text(change->'tags')
    ON CONFLICT (call, digest) DO UPDATE SET at = excluded.at;
    IF change->'tags' @? '$.* ? (@ == null)' THEN
        DELETE FROM hak_tags WHERE call = c.id AND at IS NULL;
    END IF;
END $$;

-- Commits

-- Applies a change, but for its notes and audit entry. Returns 'done', 'conflict', 'tag held', or
-- the index of the first limit that it would pass.
CREATE FUNCTION hak_apply(change jsonb, moment bigint) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    item jsonb;
    place integer := 0;
BEGIN
    IF change->'call' <> 'null' THEN PERFORM hak_put_call(change); END IF;
    IF change->'spends' <> '[]' THEN PERFORM hak_put_spends(change->'spends', moment); END IF;
    FOR item IN SELECT jsonb_array_elements(change->'limits') LOOP
        IF (SELECT hak_saturate(in_window + on_hold) FROM hak_usage(item->'meter', moment)) > (item->>'limit')::numeric THEN
            RAISE SQLSTATE 'HAK04' USING MESSAGE = place;
        END IF;
        place := place + 1;
    END LOOP;
    RETURN 'done';
EXCEPTION
    -- Reaching here undoes what the function wrote.
    WHEN SQLSTATE 'HAK04' THEN RETURN SQLERRM;
END $$;

CREATE FUNCTION hak_with_length(field text) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT int8send(octet_length(field)) || convert_to(field, 'UTF8')
$$;

-- Writes the notes and audit entries of changes. All payers share these, so this comes last, and
-- its lock is held only until the transaction commits. The hash is that of AuditHead::append.
CREATE FUNCTION hak_put_shared(changes jsonb[], test_time bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    change jsonb;
    e hak_audit;
BEGIN
    SELECT audit_sequence, audit_hash INTO STRICT e.sequence, e.hash FROM hak_state WHERE one FOR UPDATE;
    e.at := coalesce(test_time, hak_now());
    FOREACH change IN ARRAY changes LOOP
        IF change->'notes' <> '[]' THEN
            INSERT INTO hak_notes SELECT note->>0, note->>1 FROM jsonb_array_elements(change->'notes') AS note
            ON CONFLICT (name) DO UPDATE SET value = excluded.value;
        END IF;
        CONTINUE WHEN change->'audit' = 'null';
        e := jsonb_populate_record(e, change->'audit');
        e.sequence := e.sequence + 1;
        e.hash := encode(sha256(
            'hak audit 1'::bytea || hak_with_length(e.hash) || hak_with_length(e.sequence::text)
                || hak_with_length(e.at::text) || decode(change->'audit'->>'hashed_bytes', 'hex')
        ), 'hex');
        INSERT INTO hak_audit SELECT e.*;
    END LOOP;
    UPDATE hak_state SET audit_sequence = e.sequence, audit_hash = e.hash WHERE one;
END $$;

-- Applies a batch of changes and returns the result of each. A token that has been here before
-- changes nothing, and gets the results that it got then.
CREATE FUNCTION hak_commit(batch_token uuid, batch jsonb) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    test_time bigint := batch->>'test_time';
    moment bigint;
    payer_lock bigint;
    change jsonb;
    result text;
    outcomes text[];
    shared jsonb[];
BEGIN
    -- Waits for hak_rebuild_totals, and for no other commit.
    LOCK TABLE hak_spends IN ROW EXCLUSIVE MODE;
    -- In order, so that two batches never wait for each other. Stores in one database lock apart.
    FOR payer_lock IN
        SELECT hashtextextended(payer::text, 'hak_state'::regclass::oid::bigint)
        FROM jsonb_array_elements(batch->'payers') AS payer ORDER BY 1
    LOOP
        PERFORM pg_advisory_xact_lock(payer_lock);
    END LOOP;

    INSERT INTO hak_commits VALUES (batch_token) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN QUERY SELECT unnest(results) FROM hak_commits WHERE token = batch_token;
        RETURN;
    END IF;

    moment := coalesce(test_time, hak_now());
    FOR change IN SELECT jsonb_array_elements(batch->'changes') LOOP
        result := hak_apply(change, moment);
        outcomes := array_append(outcomes, result);
        IF result = 'done' AND (change->'audit' <> 'null' OR change->'notes' <> '[]') THEN
            shared := array_append(shared, change);
        END IF;
    END LOOP;
    UPDATE hak_commits SET results = outcomes WHERE token = batch_token;
    IF shared IS NOT NULL THEN PERFORM hak_put_shared(shared, test_time); END IF;
    RETURN QUERY SELECT unnest(outcomes);
END $$;

SELECT hak_rebuild_totals();
