SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA released;
CREATE FUNCTION released.hak_apply(change jsonb, moment bigint) RETURNS text
    LANGUAGE plpgsql
    AS $$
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
    IF change->'recipient_limits' <> '[]' THEN
        FOR item IN SELECT jsonb_array_elements(change->'recipient_limits') LOOP
            IF hak_passes_recipient_limits(item, moment) THEN RAISE SQLSTATE 'HAK04' USING MESSAGE = place; END IF;
            place := place + 1;
        END LOOP;
    END IF;
    RETURN 'done';
EXCEPTION
    -- Reaching here undoes what the function wrote.
    WHEN SQLSTATE 'HAK04' THEN RETURN SQLERRM;
END $$;
CREATE FUNCTION released.hak_bucket_of(at bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT (at >> 22) << 22
$$;
CREATE FUNCTION released.hak_commit(batch_token uuid, batch jsonb) RETURNS SETOF text
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION released.hak_holders(scope jsonb, queries jsonb, most bigint) RETURNS TABLE(place bigint, tag text, call text, at bigint)
    LANGUAGE sql STABLE
    AS $$
    SELECT q.place, q.query->>0, latest.call, latest.at
    FROM jsonb_array_elements(queries) WITH ORDINALITY AS q (query, place), LATERAL (
        SELECT t.call, t.at FROM hak_tags t
        WHERE t.digest = hak_tag_digest(scope->>'ledger', scope->>'payer', scope->>'agent', q.query->>0)
            AND t.at >= (q.query->>1)::bigint
        ORDER BY t.at DESC, t.call DESC LIMIT most
    ) latest
$$;
CREATE FUNCTION released.hak_now() RETURNS bigint
    LANGUAGE sql
    AS $$
    SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint
$$;
CREATE FUNCTION released.hak_passes_recipient_limits(item jsonb, moment bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    -- An object, whose keys are found by halving whatever the planner expects of its size.
    shares jsonb := (
        SELECT jsonb_object_agg(name, in_window + on_hold) FROM hak_shares(item->'meter', moment, item->'recipients')
    );
BEGIN
    RETURN EXISTS (
        SELECT FROM jsonb_array_elements(item->'limits') AS payee
        WHERE (SELECT hak_saturate(sum((shares->>name)::numeric)) FROM jsonb_array_elements_text(payee->0) AS name)
            > (payee->>1)::numeric
    );
END $$;
CREATE FUNCTION released.hak_put_call(change jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $_$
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
END $_$;
CREATE FUNCTION released.hak_put_shared(changes jsonb[], test_time bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION released.hak_put_spends(spends jsonb, moment bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION released.hak_rebuild_totals() RETURNS void
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION released.hak_require(wanted_format integer, wanted_store uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION released.hak_running_total(of_series bigint, at bigint) RETURNS numeric
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN coalesce(
        (SELECT running FROM hak_totals WHERE series = of_series AND start <= at ORDER BY start DESC LIMIT 1), 0
    );
END $$;
CREATE FUNCTION released.hak_saturate(amount numeric) RETURNS numeric
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT least(coalesce(amount, 0), 340282366920938463463374607431768211455)
$$;
CREATE FUNCTION released.hak_series_of(spend jsonb) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION released.hak_shares(meter jsonb, moment bigint, recipients jsonb) RETURNS TABLE(name text, in_window numeric, on_hold numeric)
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    since bigint := greatest(coalesce((meter->>'start')::bigint, moment - (meter->>'length')::bigint), 0);
    counted bigint[] := ARRAY(
        SELECT s.id FROM hak_series s
        WHERE s.ledger = meter->>'ledger' AND s.payer = meter->>'payer'
            AND s.measure = ANY (ARRAY(SELECT jsonb_array_elements_text(meter->'measures')))
            AND (meter->>'agent' IS NULL OR s.agent = meter->>'agent')
            AND (meter->>'tools' IS NULL OR meter->'tools' ? s.tool)
    );
BEGIN
    IF meter->>'end' IS NOT NULL AND (moment < since OR moment >= (meter->>'end')::bigint) THEN
        RAISE SQLSTATE 'HAK03' USING MESSAGE = moment;
    END IF;
    -- OFFSET 0 keeps the planner to one look-up in the index for each series and name.
    RETURN QUERY
    SELECT f.recipient::text,
        hak_saturate(sum(f.amount) FILTER (WHERE NOT f.held)), hak_saturate(sum(f.amount) FILTER (WHERE f.held))
    FROM unnest(counted) AS s (id), LATERAL (
        SELECT own.* FROM jsonb_array_elements_text(recipients->'named') AS wanted (name), LATERAL (
            SELECT recipient, amount, held FROM hak_spends
            WHERE series = s.id AND recipient = wanted.name COLLATE "C"
                AND CASE WHEN held THEN 9223372036854775807 ELSE at END >= since
            OFFSET 0
        ) own
        UNION ALL (
            SELECT recipient, amount, held FROM hak_spends
            WHERE series = s.id AND recipient >= recipients->>'from' AND recipient < recipients->>'before'
                AND CASE WHEN held THEN 9223372036854775807 ELSE at END >= since
            OFFSET 0
        )
    ) f
    GROUP BY f.recipient;
END $$;
CREATE FUNCTION released.hak_tag_digest(ledger text, payer text, agent text, tag text) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    SELECT sha256(convert_to(ARRAY[ledger, payer, agent, tag]::text, 'UTF8'))
$$;
CREATE FUNCTION released.hak_usage(meter jsonb, moment bigint, OUT in_window numeric, OUT on_hold numeric) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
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
CREATE FUNCTION released.hak_with_length(field text) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    SELECT int8send(octet_length(field)) || convert_to(field, 'UTF8')
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE released.hak_audit (
    sequence bigint NOT NULL,
    at bigint NOT NULL,
    ledger text NOT NULL,
    agent text NOT NULL,
    tool text NOT NULL,
    outcome text NOT NULL,
    transaction_ids text[] NOT NULL,
    detail text NOT NULL,
    hash text NOT NULL
);
CREATE TABLE released.hak_calls (
    id text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    ledger text NOT NULL COLLATE pg_catalog."C",
    payer text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    queue text COLLATE pg_catalog."C",
    document text NOT NULL
);
CREATE TABLE released.hak_commits (
    token uuid NOT NULL,
    results text[]
);
CREATE TABLE released.hak_notes (
    name text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
);
CREATE TABLE released.hak_series (
    id bigint NOT NULL,
    ledger text NOT NULL COLLATE pg_catalog."C",
    payer text NOT NULL COLLATE pg_catalog."C",
    measure text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    held numeric DEFAULT 0 NOT NULL
);
ALTER TABLE released.hak_series ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME released.hak_series_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE released.hak_spends (
    id text NOT NULL COLLATE pg_catalog."C",
    series bigint NOT NULL,
    at bigint NOT NULL,
    amount numeric NOT NULL,
    held boolean NOT NULL,
    recipient text COLLATE pg_catalog."C"
);
CREATE TABLE released.hak_state (
    one boolean DEFAULT true NOT NULL,
    version integer NOT NULL,
    audit_sequence bigint NOT NULL,
    audit_hash text NOT NULL,
    store uuid DEFAULT gen_random_uuid() NOT NULL,
    CONSTRAINT hak_state_one_check CHECK (one)
);
CREATE TABLE released.hak_tags (
    call text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    tag text NOT NULL,
    at bigint
);
CREATE TABLE released.hak_totals (
    series bigint NOT NULL,
    start bigint NOT NULL,
    running numeric NOT NULL
);
CREATE TABLE released.hak_transaction_ids (
    ledger text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    call text COLLATE pg_catalog."C"
);
INSERT INTO released.hak_audit VALUES (1, 1798780120487280, 'sandbox:04e621bcb75b85d260bb2d81b8f22fd9', 'default', 'transfer_hbar_tool', 'success', '{0.0.1002@1798780110.053880709}', '{"payer":"0.0.1002","params":{"transfers":[{"accountId":"0.0.1003","amount":"25"}]},"idempotencyKey":"rent","verdicts":[{"policy":"budget","stage":"post_core_action","verdict":"allow"},{"policy":"max_amount","stage":"post_core_action","verdict":"allow"}],"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"25","baseUnits":"2500000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"25","baseUnits":"2500000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00166666","estimated":"0.00083333"}},"result":{"status":"SUCCESS","transactionId":"0.0.1002@1798780110.053880709","accountId":null,"tokenId":null,"topicId":null,"scheduleId":null,"serials":[]},"message":"Transferred 25 HBAR from 0.0.1002 to 0.0.1003.\nTransaction ID: 0.0.1002@1798780110.053880709"}', '4c1cdc142e7d116ff2834a14bd64838dea687fb1cd9c2ec281895eb737c8e356');
INSERT INTO released.hak_audit VALUES (2, 1798780120794210, 'sandbox:04e621bcb75b85d260bb2d81b8f22fd9', 'default', 'transfer_hbar_tool', 'blocked', '{}', '{"payer":"0.0.1002","params":{"transfers":[{"accountId":"0.0.1003","amount":"2000"}]},"idempotencyKey":null,"verdicts":[{"policy":"budget","stage":"post_core_action","verdict":"block","message":"Policy \"budget\" allows 1000 HBAR per 36500d; 975 is left, and this call needs 2000. This call needs more than the whole limit, so only a smaller call can pass."},{"policy":"max_amount","stage":"post_core_action","verdict":"ask","message":"Policy \"max_amount\": This call gives away 2000 HBAR. That needs the owner''s approval."}],"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"2000","baseUnits":"200000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"2000","baseUnits":"200000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00166666","estimated":"0.00083333"}},"result":{"status":"ERROR","errorCode":"POLICY_BLOCKED","error":"Policy \"budget\" allows 1000 HBAR per 36500d; 975 is left, and this call needs 2000. This call needs more than the whole limit, so only a smaller call can pass.","details":{"limit":"1000","actual":"2000","used":"25","remaining":"975","asset":"HBAR","per":"36500d"},"policyName":"budget","stage":"post_core_action"},"message":"Policy \"budget\" allows 1000 HBAR per 36500d; 975 is left, and this call needs 2000. This call needs more than the whole limit, so only a smaller call can pass."}', '0026d9201f36a37ba4ab3ac27706858ea1c1435ba5fecfce73fae358c3fff43d');
INSERT INTO released.hak_audit VALUES (3, 1798780121105782, 'sandbox:04e621bcb75b85d260bb2d81b8f22fd9', 'default', 'transfer_hbar_tool', 'pending', '{}', '{"payer":"0.0.1002","params":{"transfers":[{"accountId":"0.0.1003","amount":"60"}]},"idempotencyKey":null,"verdicts":[{"policy":"budget","stage":"post_core_action","verdict":"allow"},{"policy":"max_amount","stage":"post_core_action","verdict":"ask","message":"Policy \"max_amount\": This call gives away 60 HBAR. That needs the owner''s approval."}],"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"60","baseUnits":"6000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"60","baseUnits":"6000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00166666","estimated":"0.00083333"}},"result":{"status":"PENDING_APPROVAL","approvalId":"663fb22249020d7eb3f1dbd60","summary":["Sends 60 HBAR from 0.0.1002 to 0.0.1003.","Costs about 0.00083333 HBAR in network fees, and at most 0.00166666."],"asks":["Policy \"max_amount\": This call gives away 60 HBAR. That needs the owner''s approval."],"expiresAt":"2126-12-08T05:08:41Z"},"message":"This call waits for a human''s approval; it has not been signed.\nPolicy \"max_amount\": This call gives away 60 HBAR. That needs the owner''s approval.\nSends 60 HBAR from 0.0.1002 to 0.0.1003.\nCosts about 0.00083333 HBAR in network fees, and at most 0.00166666.\nThe owner must decide approval 663fb22249020d7eb3f1dbd60 by 2126-12-08T05:08:41Z. Tell the owner, and do not try another way. To learn what the owner decided, ask for the status of that approval (get_call_status_tool)."}', '77dee1863631bb882224a7274df84656a4e4610a6d2d620df217069649c82400');
INSERT INTO released.hak_audit VALUES (4, 1798780121569823, 'sandbox:04e621bcb75b85d260bb2d81b8f22fd9', 'default', 'transfer_hbar_tool', 'pending', '{}', '{"payer":"0.0.1002","params":{"transfers":[{"accountId":"0.0.1003","amount":"70"}]},"idempotencyKey":null,"verdicts":[{"policy":"budget","stage":"post_core_action","verdict":"allow"},{"policy":"max_amount","stage":"post_core_action","verdict":"ask","message":"Policy \"max_amount\": This call gives away 70 HBAR. That needs the owner''s approval."}],"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"70","baseUnits":"7000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"70","baseUnits":"7000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00166666","estimated":"0.00083333"}},"result":{"status":"PENDING_APPROVAL","approvalId":"663fb222be5ff9483eac89657","summary":["Sends 70 HBAR from 0.0.1002 to 0.0.1003.","Costs about 0.00083333 HBAR in network fees, and at most 0.00166666."],"asks":["Policy \"max_amount\": This call gives away 70 HBAR. That needs the owner''s approval."],"expiresAt":"2126-12-08T05:08:41Z"},"message":"This call waits for a human''s approval; it has not been signed.\nPolicy \"max_amount\": This call gives away 70 HBAR. That needs the owner''s approval.\nSends 70 HBAR from 0.0.1002 to 0.0.1003.\nCosts about 0.00083333 HBAR in network fees, and at most 0.00166666.\nThe owner must decide approval 663fb222be5ff9483eac89657 by 2126-12-08T05:08:41Z. Tell the owner, and do not try another way. To learn what the owner decided, ask for the status of that approval (get_call_status_tool)."}', 'd1582bb45cbbae158e8b0c56db5e13db4aba5632ea00ebcd16731389b67e9b55');
INSERT INTO released.hak_audit VALUES (5, 1798780121800154, 'sandbox:04e621bcb75b85d260bb2d81b8f22fd9', 'default', 'transfer_hbar_tool', 'denied', '{}', '{"payer":"0.0.1002","params":{"transfers":[{"accountId":"0.0.1003","amount":"70"}]},"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"70","baseUnits":"7000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"70","baseUnits":"7000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00166666","estimated":"0.00083333"}},"approvalId":"663fb222be5ff9483eac89657","by":"owner","proof":null,"message":"Approval 663fb222be5ff9483eac89657 was denied by owner."}', 'd4872b97f336b175a1a70faad0aba6973dd376a44adc20e0936127987f807c18');
INSERT INTO released.hak_calls VALUES ('663fb221b4bfa6d66afd18099', 2, 'sandbox:04e621bcb75b85d260bb2d81b8f22fd9', '0.0.1002', 'default', 'fees', '{"format":2,"payment":{"request":{"tool":"transfer_hbar_tool","kind":"signed","owner":"0.0.1002","feePayer":"0.0.1002","params":{"transfers":[{"accountId":"0.0.1003","amount":"25"}]},"toolState":{"normalised":{"tokenId":null,"decimals":8,"sourceAccountId":"0.0.1002","transfers":[{"accountId":"0.0.1003","amount":"25"}],"amount":"25","isApproval":false,"transactionMemo":null}},"key":"rent","hasProgramKey":true,"toolkit":"6333b009f0b76c3f5f04753e1107ea0cfaa74274f7e74c6d32ae41fa706a7cfd","fingerprint":"2a1b40c9dfbfb13ef4570f3f6722956ee72b9c494f760fe28723afef8c5dcc97","intents":["2fab1fee83ba813fb2d396a9da0f08f72666730ac9748321321f6c025598ee71"],"madeAt":"2027-01-01T05:08:40.419221478Z"},"steps":[{"transaction":{"body":"GIqWCiICCHhyHAoaCgsKAxjqBxD/45fQEgoLCgMY6wcQgOSX0BI=","digest":"45aafdfd44bd8b692d3fff7b6bb481d8940c5fac9915e725eeecdaba818831a1","givesAway":true,"isPlain":true,"rows":[{"to":"0.0.1003","asset":"HBAR","amount":2500000000}],"costs":[{"measure":"out:HBAR","recipient":"0.0.1003","amount":2500000000},{"measure":"fees","amount":166666,"keptIf":"charged"},{"measure":"transactions","amount":1,"keptIf":"charged"}]},"hold":1,"state":{"executed":{"id":"0.0.1002@1798780110.053880709","receipt":{"status":"SUCCESS","transactionId":"0.0.1002@1798780110.053880709"}}}}],"hasLastPlan":true,"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"25","baseUnits":"2500000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"25","baseUnits":"2500000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00166666","estimated":"0.00083333"}},"phase":{"succeeded":{"output":{"message":"Transferred 25 HBAR from 0.0.1002 to 0.0.1003.\nTransaction ID: 0.0.1002@1798780110.053880709","raw":{"status":"SUCCESS","transactionId":"0.0.1002@1798780110.053880709","accountId":null,"tokenId":null,"topicId":null,"scheduleId":null,"serials":[]}},"answered":true}},"run":0,"holds":1,"feesToConfirm":[{"id":"0.0.1002@1798780110.053880709","hold":1}],"movedAt":"2027-01-01T05:08:40.474830057Z","touchedAt":"2027-01-01T05:08:40.477592057Z"}}');
INSERT INTO released.hak_calls VALUES ('663fb22249020d7eb3f1dbd60', 1, 'sandbox:04e621bcb75b85d260bb2d81b8f22fd9', '0.0.1002', 'default', 'pending', '{"format":2,"payment":{"request":{"tool":"transfer_hbar_tool","kind":"signed","owner":"0.0.1002","feePayer":"0.0.1002","params":{"transfers":[{"accountId":"0.0.1003","amount":"60"}]},"toolState":{"normalised":{"tokenId":null,"decimals":8,"sourceAccountId":"0.0.1002","transfers":[{"accountId":"0.0.1003","amount":"60"}],"amount":"60","isApproval":false,"transactionMemo":null}},"toolkit":"6333b009f0b76c3f5f04753e1107ea0cfaa74274f7e74c6d32ae41fa706a7cfd","fingerprint":"c24be612e328f78cd12c883d636b635c3e7d602e69dc7a28eb1fa7d5d3fdae6b","intents":["36c9f8cd29fd34323930ac3c951c87c82bf68ef427fc4c31b39c460a68d4897f"],"madeAt":"2027-01-01T05:08:41.026541268Z"},"steps":[{"transaction":{"body":"GIqWCiICCHhyHAoaCgsKAxjqBxD/74XaLAoLCgMY6wcQgPCF2iw=","digest":"d3c8e1e4f56d7c59b4c4567f2a2d0f67d6a041f432a069b7d4b1d01fcf4a2598","givesAway":true,"isPlain":true,"rows":[{"to":"0.0.1003","asset":"HBAR","amount":6000000000}],"costs":[{"measure":"out:HBAR","recipient":"0.0.1003","amount":6000000000},{"measure":"fees","amount":166666,"keptIf":"charged"},{"measure":"transactions","amount":1,"keptIf":"charged"}]},"hold":0,"state":"planned"}],"hasLastPlan":false,"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"60","baseUnits":"6000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"60","baseUnits":"6000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00166666","estimated":"0.00083333"}},"approval":{"waiting":{"id":"663fb22249020d7eb3f1dbd60","number":1,"reasons":[{"policy":"max_amount","rule":"One call may give away 50 HBAR, and no other asset. What has no bound, such as handing over a key or an opaque contract call, is over the limit.","message":"Policy \"max_amount\": This call gives away 60 HBAR. That needs the owner''s approval."}],"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"60","baseUnits":"6000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"60","baseUnits":"6000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00166666","estimated":"0.00083333"}},"expiresAt":"2126-12-08T05:08:41.069797Z","toolkit":"6333b009f0b76c3f5f04753e1107ea0cfaa74274f7e74c6d32ae41fa706a7cfd 75f4a898321bb0b980a481fca70d1095637d94f7d8e6bdc5e161d3724779dcd5"}},"phase":{"stopped":null},"run":1,"holds":0,"movedAt":"2027-01-01T05:08:41.026541268Z","touchedAt":"2027-01-01T05:08:41.079675127Z"}}');
INSERT INTO released.hak_calls VALUES ('663fb222be5ff9483eac89657', 2, 'sandbox:04e621bcb75b85d260bb2d81b8f22fd9', '0.0.1002', 'default', NULL, '{"format":2,"payment":{"request":{"tool":"transfer_hbar_tool","kind":"signed","owner":"0.0.1002","feePayer":"0.0.1002","params":{"transfers":[{"accountId":"0.0.1003","amount":"70"}]},"toolState":null,"toolkit":"6333b009f0b76c3f5f04753e1107ea0cfaa74274f7e74c6d32ae41fa706a7cfd","fingerprint":"527a209d06e8e97816522f4332448bbfcc504b338d46647ed8ac7d3fc93d21b3","intents":["25cfc7692b3b393182b2bae81843d2fbeca4435c71e611307b822c04efe6af86"],"madeAt":"2027-01-01T05:08:41.507215348Z"},"steps":[],"hasLastPlan":false,"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"70","baseUnits":"7000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"70","baseUnits":"7000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00166666","estimated":"0.00083333"}},"approval":{"denied":{"id":"663fb222be5ff9483eac89657","number":1,"reasons":[{"policy":"max_amount","rule":"One call may give away 50 HBAR, and no other asset. What has no bound, such as handing over a key or an opaque contract call, is over the limit.","message":"Policy \"max_amount\": This call gives away 70 HBAR. That needs the owner''s approval."}],"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"70","baseUnits":"7000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"70","baseUnits":"7000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00166666","estimated":"0.00083333"}},"expiresAt":"2126-12-08T05:08:41.550828Z","toolkit":"6333b009f0b76c3f5f04753e1107ea0cfaa74274f7e74c6d32ae41fa706a7cfd 75f4a898321bb0b980a481fca70d1095637d94f7d8e6bdc5e161d3724779dcd5"}},"phase":{"stopped":null},"run":1,"holds":0,"movedAt":"2027-01-01T05:08:41.507215348Z","touchedAt":"2027-01-01T05:08:41.555716587Z"}}');
INSERT INTO released.hak_commits VALUES ('01a2cfa6-6d77-f8a0-7b12-319c4dda7ba2', '{done}');
INSERT INTO released.hak_commits VALUES ('01a2cfa6-6d9e-8411-c46e-a043c5a56d51', '{done}');
INSERT INTO released.hak_commits VALUES ('01a2cfa6-6ecb-8056-87eb-0aec91901434', '{done}');
INSERT INTO released.hak_commits VALUES ('01a2cfa6-6ff9-5ba4-40b8-962eef73deea', '{done}');
INSERT INTO released.hak_commits VALUES ('01a2cfa6-71d5-a657-af65-4370074474cd', '{done}');
INSERT INTO released.hak_commits VALUES ('01a2cfa6-72be-c1bf-b370-e05953a75b49', '{done}');
INSERT INTO released.hak_series OVERRIDING SYSTEM VALUE VALUES (3, 'sandbox:04e621bcb75b85d260bb2d81b8f22fd9', '0.0.1002', 'transactions', 'default', 'transfer_hbar_tool', 0);
INSERT INTO released.hak_series OVERRIDING SYSTEM VALUE VALUES (2, 'sandbox:04e621bcb75b85d260bb2d81b8f22fd9', '0.0.1002', 'out:HBAR', 'default', 'transfer_hbar_tool', 0);
INSERT INTO released.hak_series OVERRIDING SYSTEM VALUE VALUES (1, 'sandbox:04e621bcb75b85d260bb2d81b8f22fd9', '0.0.1002', 'fees', 'default', 'transfer_hbar_tool', 0);
INSERT INTO released.hak_series OVERRIDING SYSTEM VALUE VALUES (4, 'sandbox:04e621bcb75b85d260bb2d81b8f22fd9', 'any', 'waiting-approvals', 'default', 'transfer_hbar_tool', 1);
INSERT INTO released.hak_spends VALUES ('663fb221b4bfa6d66afd18099/1/fees', 1, 1798780120449455, 166666, false, NULL);
INSERT INTO released.hak_spends VALUES ('663fb221b4bfa6d66afd18099/1/out:HBAR/0.0.1003', 2, 1798780120449455, 2500000000, false, '0.0.1003');
INSERT INTO released.hak_spends VALUES ('663fb221b4bfa6d66afd18099/1/transactions', 3, 1798780120449455, 1, false, NULL);
INSERT INTO released.hak_spends VALUES ('663fb22249020d7eb3f1dbd60/0/waiting-approvals', 4, 1798780121090869, 1, true, NULL);
INSERT INTO released.hak_state VALUES (true, 3, 5, 'd4872b97f336b175a1a70faad0aba6973dd376a44adc20e0936127987f807c18', '2a7202f3-907d-4099-85c3-2ee7a5640eb9');
INSERT INTO released.hak_tags VALUES ('663fb221b4bfa6d66afd18099', '\xbff3bfc6508a7c6b35960a826b6f68b7f71002cdd760151cf8d20b98fa066032', 'key:rent', 253402207200999999);
INSERT INTO released.hak_tags VALUES ('663fb221b4bfa6d66afd18099', '\xd61d1060265dde5bcca842c005725fe81acc4c3eefef3dbc1aca2837de86f06f', 'paid:0.0.1003 HBAR 2500000000', 1798780120439104);
INSERT INTO released.hak_tags VALUES ('663fb221b4bfa6d66afd18099', '\xe7321775c10de104e5dd113a19e2ac2d8f1b0b9c521d8dde4756bf7eddcfaf79', 'same:2a1b40c9dfbfb13ef4570f3f6722956ee72b9c494f760fe28723afef8c5dcc97', 1798780120477592);
INSERT INTO released.hak_tags VALUES ('663fb221b4bfa6d66afd18099', '\x5c7c8785a89c1df1b66d255dfb7cddb9cebc036707189129363b684116ca9a88', 'same:2fab1fee83ba813fb2d396a9da0f08f72666730ac9748321321f6c025598ee71', 1798780120477592);
INSERT INTO released.hak_tags VALUES ('663fb22249020d7eb3f1dbd60', '\x11c04124667672bebf826847cf96e36cdf58176f983c892e0450b6a5e0db81a2', 'same:36c9f8cd29fd34323930ac3c951c87c82bf68ef427fc4c31b39c460a68d4897f', 253402207200999999);
INSERT INTO released.hak_tags VALUES ('663fb22249020d7eb3f1dbd60', '\xd84df97c5aa0c070505ec0077bf8e52d74f82118f11f31cbe090cc699ce10247', 'same:c24be612e328f78cd12c883d636b635c3e7d602e69dc7a28eb1fa7d5d3fdae6b', 253402207200999999);
INSERT INTO released.hak_tags VALUES ('663fb22249020d7eb3f1dbd60', '\x1e3e9e4a580b9547156b13b4e17fb34268b544ad29935610fa46c9ad48c0e3e4', 'halted:36c9f8cd29fd34323930ac3c951c87c82bf68ef427fc4c31b39c460a68d4897f', 253402207200999999);
INSERT INTO released.hak_tags VALUES ('663fb22249020d7eb3f1dbd60', '\x81ca7444d0b25b072771678f0b3829c8a105c2017084a01590e2dd9f6a8982d3', 'halted:c24be612e328f78cd12c883d636b635c3e7d602e69dc7a28eb1fa7d5d3fdae6b', 253402207200999999);
INSERT INTO released.hak_tags VALUES ('663fb222be5ff9483eac89657', '\xf99d36ea7bf25aeeeeb25d2aaf7286b57ead119f854d2e9ac7e66c7d8283abf5', 'same:25cfc7692b3b393182b2bae81843d2fbeca4435c71e611307b822c04efe6af86', 253402207200999999);
INSERT INTO released.hak_tags VALUES ('663fb222be5ff9483eac89657', '\xa4f3e9e179f96982e1b961893ff34e142348b3bc9e7ee8602e767d6fbc177ecc', 'same:527a209d06e8e97816522f4332448bbfcc504b338d46647ed8ac7d3fc93d21b3', 253402207200999999);
INSERT INTO released.hak_tags VALUES ('663fb222be5ff9483eac89657', '\x09103e652b6c9260ec5390ae19d8d5b91b6d9f9fbc9966460a64a8b6451c80c6', 'halted:25cfc7692b3b393182b2bae81843d2fbeca4435c71e611307b822c04efe6af86', 253402207200999999);
INSERT INTO released.hak_tags VALUES ('663fb222be5ff9483eac89657', '\xb4cff37f191830d21d4751ecc84631075c2675f6502e2296da658f45fd95bc00', 'halted:527a209d06e8e97816522f4332448bbfcc504b338d46647ed8ac7d3fc93d21b3', 253402207200999999);
INSERT INTO released.hak_totals VALUES (3, 1798780118630400, 1);
INSERT INTO released.hak_totals VALUES (2, 1798780118630400, 2500000000);
INSERT INTO released.hak_totals VALUES (1, 1798780118630400, 166666);
INSERT INTO released.hak_transaction_ids VALUES ('sandbox:04e621bcb75b85d260bb2d81b8f22fd9', '0.0.1002@1798780110.053880709', '663fb221b4bfa6d66afd18099');
SELECT pg_catalog.setval('released.hak_series_id_seq', 4, true);
ALTER TABLE ONLY released.hak_audit
    ADD CONSTRAINT hak_audit_pkey PRIMARY KEY (sequence);
ALTER TABLE ONLY released.hak_calls
    ADD CONSTRAINT hak_calls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY released.hak_commits
    ADD CONSTRAINT hak_commits_pkey PRIMARY KEY (token);
ALTER TABLE ONLY released.hak_notes
    ADD CONSTRAINT hak_notes_pkey PRIMARY KEY (name);
ALTER TABLE ONLY released.hak_series
    ADD CONSTRAINT hak_series_ledger_payer_measure_agent_tool_key UNIQUE (ledger, payer, measure, agent, tool);
ALTER TABLE ONLY released.hak_series
    ADD CONSTRAINT hak_series_pkey PRIMARY KEY (id);
ALTER TABLE ONLY released.hak_spends
    ADD CONSTRAINT hak_spends_pkey PRIMARY KEY (id);
ALTER TABLE ONLY released.hak_state
    ADD CONSTRAINT hak_state_pkey PRIMARY KEY (one);
ALTER TABLE ONLY released.hak_tags
    ADD CONSTRAINT hak_tags_pkey PRIMARY KEY (call, digest);
ALTER TABLE ONLY released.hak_totals
    ADD CONSTRAINT hak_totals_pkey PRIMARY KEY (series, start);
ALTER TABLE ONLY released.hak_transaction_ids
    ADD CONSTRAINT hak_transaction_ids_pkey PRIMARY KEY (ledger, id);
CREATE INDEX hak_audit_by_transaction ON released.hak_audit USING gin (transaction_ids);
CREATE INDEX hak_calls_by_queue ON released.hak_calls USING btree (ledger, queue, id) WHERE (queue IS NOT NULL);
CREATE INDEX hak_calls_by_scope ON released.hak_calls USING btree (ledger, payer, agent, id);
CREATE INDEX hak_spends_by_recipient ON released.hak_spends USING btree (series, recipient, (
CASE
    WHEN held THEN '9223372036854775807'::bigint
    ELSE at
END)) WHERE (recipient IS NOT NULL);
CREATE INDEX hak_spends_by_time ON released.hak_spends USING btree (series, at) WHERE (NOT held);
CREATE INDEX hak_tags_by_time ON released.hak_tags USING btree (digest, at, call) WHERE (at IS NOT NULL);
