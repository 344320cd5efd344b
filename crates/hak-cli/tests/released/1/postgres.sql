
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

CREATE FUNCTION released.hak_apply(change jsonb, moment bigint) RETURNS integer
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION released.hak_buckets(at bigint) RETURNS TABLE(level integer, start bigint, outer_start bigint, outer_end bigint)
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT bits, (at >> bits) << bits, (at >> outer_bits) << outer_bits, at | ((1::bigint << outer_bits) - 1)
    FROM (VALUES (16, 23), (23, 30), (30, 37), (37, 62)) AS levels (bits, outer_bits)
$$;

CREATE FUNCTION released.hak_key_digest(ledger text, payer text, agent text, key text) RETURNS bytea
    LANGUAGE sql STABLE STRICT
    AS $$
    SELECT sha256(convert_to(ARRAY[ledger, payer, agent, key]::text, 'UTF8'))
$$;

CREATE FUNCTION released.hak_put_spend(spend jsonb, moment bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION released.hak_rebuild_totals() RETURNS void
    LANGUAGE sql
    AS $$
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

CREATE FUNCTION released.hak_usage(meter jsonb, OUT in_window numeric, OUT on_hold numeric) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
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
    key text,
    key_digest bytea,
    fingerprint text NOT NULL COLLATE pg_catalog."C",
    matchable boolean NOT NULL,
    owner text,
    queue text COLLATE pg_catalog."C",
    document text NOT NULL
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
    held numeric DEFAULT 0 NOT NULL,
    spent numeric DEFAULT 0 NOT NULL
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
    held boolean NOT NULL
);

CREATE TABLE released.hak_state (
    one boolean DEFAULT true NOT NULL,
    version integer NOT NULL,
    audit_sequence bigint NOT NULL,
    audit_hash text NOT NULL,
    CONSTRAINT hak_state_one_check CHECK (one)
);

CREATE TABLE released.hak_totals (
    series bigint NOT NULL,
    level integer NOT NULL,
    start bigint NOT NULL,
    running numeric NOT NULL
);

CREATE TABLE released.hak_transaction_ids (
    ledger text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C"
);

COPY released.hak_audit (sequence, at, ledger, agent, tool, outcome, transaction_ids, detail, hash) FROM stdin;
1	1798551243825940	sandbox:3b1dd6052d9b7d30c03dd68b62effdcb	default	transfer_hbar_tool	success	{0.0.1002@1798551238.415558592}	{"payer":"0.0.1002","params":{"transfers":[{"accountId":"0.0.1003","amount":"25"}]},"idempotencyKey":"rent","verdicts":[{"policy":"budget","stage":"post_core_action","verdict":"allow"},{"policy":"max_amount","stage":"post_core_action","verdict":"allow"}],"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"25","baseUnits":"2500000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"25","baseUnits":"2500000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00333332","estimated":"0.00083333"}},"result":{"status":"SUCCESS","transactionId":"0.0.1002@1798551238.415558592","accountId":null,"tokenId":null,"topicId":null,"scheduleId":null,"serials":[]},"message":"Transferred 25 HBAR from 0.0.1002 to 0.0.1003.\\nTransaction ID: 0.0.1002@1798551238.415558592"}	2a87c3734b0b48f050f480ae61fe43cd0b394b5280bb25b7a5802ec3393b2e1f
2	1798551243969198	sandbox:3b1dd6052d9b7d30c03dd68b62effdcb	default	transfer_hbar_tool	blocked	{}	{"payer":"0.0.1002","params":{"transfers":[{"accountId":"0.0.1003","amount":"2000"}]},"idempotencyKey":null,"verdicts":[{"policy":"budget","stage":"post_core_action","verdict":"block","message":"Policy \\"budget\\" allows 1000 HBAR per 36500d; 975 is left, and this call needs 2000. That is more than the whole limit, so only a smaller call can pass."},{"policy":"max_amount","stage":"post_core_action","verdict":"ask","message":"Policy \\"max_amount\\": This call gives away 2000 HBAR, over the limit for one call. Up to 50 HBAR would pass."}],"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"2000","baseUnits":"200000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"2000","baseUnits":"200000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00333332","estimated":"0.00083333"}},"result":{"status":"ERROR","errorCode":"POLICY_BLOCKED","error":"Policy \\"budget\\" allows 1000 HBAR per 36500d; 975 is left, and this call needs 2000. That is more than the whole limit, so only a smaller call can pass.","details":{"limit":"1000","actual":"2000","used":"25","remaining":"975","asset":"HBAR","per":"36500d"},"policyName":"budget","stage":"post_core_action"},"message":"Policy \\"budget\\" allows 1000 HBAR per 36500d; 975 is left, and this call needs 2000. That is more than the whole limit, so only a smaller call can pass."}	806977d5112860f88f05b807935e048e4ca61722b0aaba08da3e774bbcd318e6
3	1798551244097143	sandbox:3b1dd6052d9b7d30c03dd68b62effdcb	default	transfer_hbar_tool	pending	{}	{"payer":"0.0.1002","params":{"transfers":[{"accountId":"0.0.1003","amount":"60"}]},"idempotencyKey":null,"verdicts":[{"policy":"budget","stage":"post_core_action","verdict":"allow"},{"policy":"max_amount","stage":"post_core_action","verdict":"ask","message":"Policy \\"max_amount\\": This call gives away 60 HBAR, over the limit for one call. Up to 50 HBAR would pass."}],"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"60","baseUnits":"6000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"60","baseUnits":"6000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00333332","estimated":"0.00083333"}},"result":{"status":"PENDING_APPROVAL","approvalId":"663c5d80364dab2309b6d3b69","summary":["Sends 60 HBAR from 0.0.1002 to 0.0.1003.","Costs about 0.00083333 HBAR in network fees, and at most 0.00333332."],"asks":["Policy \\"max_amount\\": This call gives away 60 HBAR, over the limit for one call. Up to 50 HBAR would pass."],"expiresAt":"2126-12-05T13:34:04Z"},"message":"This waits for a human's approval; it has not been signed.\\nPolicy \\"max_amount\\": This call gives away 60 HBAR, over the limit for one call. Up to 50 HBAR would pass.\\nSends 60 HBAR from 0.0.1002 to 0.0.1003.\\nCosts about 0.00083333 HBAR in network fees, and at most 0.00333332.\\nThe owner must decide approval 663c5d80364dab2309b6d3b69 by 2126-12-05T13:34:04Z. Tell them, and do not try another way; the same call again gives the outcome. With no idempotencyKey it is a new payment from an hour after it was carried out, so then ask after the approval instead."}	06811f9373ad12bc2ddb7eaf5307f222cb39c0eee1986a50ea0557f02397f83e
4	1798551244265200	sandbox:3b1dd6052d9b7d30c03dd68b62effdcb	default	transfer_hbar_tool	pending	{}	{"payer":"0.0.1002","params":{"transfers":[{"accountId":"0.0.1003","amount":"70"}]},"idempotencyKey":null,"verdicts":[{"policy":"budget","stage":"post_core_action","verdict":"allow"},{"policy":"max_amount","stage":"post_core_action","verdict":"ask","message":"Policy \\"max_amount\\": This call gives away 70 HBAR, over the limit for one call. Up to 50 HBAR would pass."}],"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"70","baseUnits":"7000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"70","baseUnits":"7000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00333332","estimated":"0.00083333"}},"result":{"status":"PENDING_APPROVAL","approvalId":"663c5d805ec39029e3acbe55d","summary":["Sends 70 HBAR from 0.0.1002 to 0.0.1003.","Costs about 0.00083333 HBAR in network fees, and at most 0.00333332."],"asks":["Policy \\"max_amount\\": This call gives away 70 HBAR, over the limit for one call. Up to 50 HBAR would pass."],"expiresAt":"2126-12-05T13:34:04Z"},"message":"This waits for a human's approval; it has not been signed.\\nPolicy \\"max_amount\\": This call gives away 70 HBAR, over the limit for one call. Up to 50 HBAR would pass.\\nSends 70 HBAR from 0.0.1002 to 0.0.1003.\\nCosts about 0.00083333 HBAR in network fees, and at most 0.00333332.\\nThe owner must decide approval 663c5d805ec39029e3acbe55d by 2126-12-05T13:34:04Z. Tell them, and do not try another way; the same call again gives the outcome. With no idempotencyKey it is a new payment from an hour after it was carried out, so then ask after the approval instead."}	254d6a1d18556d3e8cde5a1648905cf50f08e77388a6069f28caefd91afd61ff
5	1798551244679626	sandbox:3b1dd6052d9b7d30c03dd68b62effdcb	default	transfer_hbar_tool	denied	{}	{"payer":"0.0.1002","params":{"transfers":[{"accountId":"0.0.1003","amount":"70"}]},"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"70","baseUnits":"7000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"70","baseUnits":"7000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00333332","estimated":"0.00083333"}},"approvalId":"663c5d805ec39029e3acbe55d","by":"the command line","message":"Approval 663c5d805ec39029e3acbe55d was denied by the command line."}	fdeea9bbefa99cd26ac1023d2ed9c37c3f73f70683268958697c5a6b52ba8378
\.

COPY released.hak_calls (id, version, ledger, payer, agent, key, key_digest, fingerprint, matchable, owner, queue, document) FROM stdin;
663c5d80364dab2309b6d3b69	1	sandbox:3b1dd6052d9b7d30c03dd68b62effdcb	0.0.1002	default	\N	\N	c24be612e328f78cd12c883d636b635c3e7d602e69dc7a28eb1fa7d5d3fdae6b	t	\N	pending	{"format":1,"state":"pending","tool":"transfer_hbar_tool","params":{"transfers":[{"accountId":"0.0.1003","amount":"60"}]},"normalised":{"tokenId":null,"decimals":8,"sourceAccountId":"0.0.1002","transfers":[{"accountId":"0.0.1003","amount":"60"}],"amount":"60","isApproval":false,"transactionMemo":null},"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"60","baseUnits":"6000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"60","baseUnits":"6000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00333332","estimated":"0.00083333"}},"steps":[{"body":"GJSsFCICCHhyHAoaCgsKAxjqBxD/74XaLAoLCgMY6wcQgPCF2iw=","spends":[["out:HBAR",6000000000],["fees",333332],["transactions",1]],"hold":0,"state":"planned"}],"holds":0,"charges":[],"approval":{"id":"663c5d80364dab2309b6d3b69","number":1,"asks":[{"policy":"max_amount","rule":"One call may give away 50 HBAR, and no other asset. What has no bound, such as handing over a key or an opaque contract call, is over the limit.","message":"Policy \\"max_amount\\": This call gives away 60 HBAR, over the limit for one call. Up to 50 HBAR would pass."}],"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"60","baseUnits":"6000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"60","baseUnits":"6000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00333332","estimated":"0.00083333"}},"expiresAt":"2126-12-05T13:34:04.076626Z","toolkit":"6333b009f0b76c3f5f04753e1107ea0cfaa74274f7e74c6d32ae41fa706a7cfd","decision":null,"used":false},"undelivered":false,"movedAt":"2026-12-29T13:34:04.072185061Z"}
663c5d805ec39029e3acbe55d	2	sandbox:3b1dd6052d9b7d30c03dd68b62effdcb	0.0.1002	default	\N	\N	527a209d06e8e97816522f4332448bbfcc504b338d46647ed8ac7d3fc93d21b3	t	\N	\N	{"format":1,"state":"denied","tool":"transfer_hbar_tool","params":{"transfers":[{"accountId":"0.0.1003","amount":"70"}]},"normalised":{"tokenId":null,"decimals":8,"sourceAccountId":"0.0.1002","transfers":[{"accountId":"0.0.1003","amount":"70"}],"amount":"70","isApproval":false,"transactionMemo":null},"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"70","baseUnits":"7000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"70","baseUnits":"7000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00333332","estimated":"0.00083333"}},"steps":[{"body":"GJSsFCICCHhyHAoaCgsKAxjqBxD/l9yTNAoLCgMY6wcQgJjckzQ=","spends":[["out:HBAR",7000000000],["fees",333332],["transactions",1]],"hold":0,"state":"planned"}],"holds":0,"charges":[],"approval":{"id":"663c5d805ec39029e3acbe55d","number":1,"asks":[{"policy":"max_amount","rule":"One call may give away 50 HBAR, and no other asset. What has no bound, such as handing over a key or an opaque contract call, is over the limit.","message":"Policy \\"max_amount\\": This call gives away 70 HBAR, over the limit for one call. Up to 50 HBAR would pass."}],"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"70","baseUnits":"7000000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"70","baseUnits":"7000000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00333332","estimated":"0.00083333"}},"expiresAt":"2126-12-05T13:34:04.243815Z","toolkit":"6333b009f0b76c3f5f04753e1107ea0cfaa74274f7e74c6d32ae41fa706a7cfd","decision":"deny","used":false},"undelivered":false,"movedAt":"2026-12-29T13:34:04.237911971Z"}
663c5d7fef5c33aa4e7b75d58	4	sandbox:3b1dd6052d9b7d30c03dd68b62effdcb	0.0.1002	default	rent	\\x4553ddb43e350be915441646fb4e64ee1c2320518913e17adbf4842515ff51b1	2a1b40c9dfbfb13ef4570f3f6722956ee72b9c494f760fe28723afef8c5dcc97	f	\N	\N	{"format":1,"state":"succeeded","tool":"transfer_hbar_tool","params":{"transfers":[{"accountId":"0.0.1003","amount":"25"}]},"normalised":null,"effects":{"items":[{"kind":"transfer","asset":"HBAR","amount":"25","baseUnits":"2500000000","bound":"exact","from":"0.0.1002","to":"0.0.1003","givesAway":true}],"outflows":{"HBAR":{"amount":"25","baseUnits":"2500000000"}},"recipients":["0.0.1003"],"unbounded":false,"transactions":1,"fees":{"max":"0.00333332","estimated":"0.00083333"}},"steps":[{"body":"GJSsFCICCHhyHAoaCgsKAxjqBxD/45fQEgoLCgMY6wcQgOSX0BI=","spends":[["out:HBAR",2500000000],["fees",333332],["transactions",1]],"hold":1,"state":{"succeeded":{"status":"SUCCESS","transactionId":"0.0.1002@1798551238.415558592"}}}],"holds":1,"charges":[],"result":{"message":"Transferred 25 HBAR from 0.0.1002 to 0.0.1003.\\nTransaction ID: 0.0.1002@1798551238.415558592","raw":{"status":"SUCCESS","transactionId":"0.0.1002@1798551238.415558592","accountId":null,"tokenId":null,"topicId":null,"scheduleId":null,"serials":[]}},"undelivered":false,"movedAt":"2026-12-29T13:34:03.825159836Z"}
\.

COPY released.hak_notes (name, value) FROM stdin;
\.

COPY released.hak_series (id, ledger, payer, measure, agent, tool, held, spent) FROM stdin;
2	sandbox:3b1dd6052d9b7d30c03dd68b62effdcb	0.0.1002	out:HBAR	default	transfer_hbar_tool	0	2500000000
3	sandbox:3b1dd6052d9b7d30c03dd68b62effdcb	0.0.1002	transactions	default	transfer_hbar_tool	0	1
1	sandbox:3b1dd6052d9b7d30c03dd68b62effdcb	0.0.1002	fees	default	transfer_hbar_tool	0	83333
\.

COPY released.hak_spends (id, series, at, amount, held) FROM stdin;
663c5d7fef5c33aa4e7b75d58/1/out:HBAR	2	1798551243800669	2500000000	f
663c5d7fef5c33aa4e7b75d58/1/transactions	3	1798551243800669	1	f
663c5d7fef5c33aa4e7b75d58/1/fees	1	1798551243800669	83333	f
\.

COPY released.hak_state (one, version, audit_sequence, audit_hash) FROM stdin;
t	1	5	fdeea9bbefa99cd26ac1023d2ed9c37c3f73f70683268958697c5a6b52ba8378
\.

COPY released.hak_totals (series, level, start, running) FROM stdin;
2	16	1798551243784192	2500000000
2	23	1798551235461120	2500000000
2	30	1798550841196544	2500000000
2	37	1798526145134592	2500000000
3	16	1798551243784192	1
3	23	1798551235461120	1
3	30	1798550841196544	1
3	37	1798526145134592	1
1	16	1798551243784192	83333
1	23	1798551235461120	83333
1	30	1798550841196544	83333
1	37	1798526145134592	83333
\.

COPY released.hak_transaction_ids (ledger, id) FROM stdin;
sandbox:3b1dd6052d9b7d30c03dd68b62effdcb	0.0.1002@1798551238.415558592
\.

SELECT pg_catalog.setval('released.hak_series_id_seq', 3, true);

ALTER TABLE ONLY released.hak_audit
    ADD CONSTRAINT hak_audit_pkey PRIMARY KEY (sequence);

ALTER TABLE ONLY released.hak_calls
    ADD CONSTRAINT hak_calls_pkey PRIMARY KEY (id);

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

ALTER TABLE ONLY released.hak_totals
    ADD CONSTRAINT hak_totals_pkey PRIMARY KEY (series, level, start);

ALTER TABLE ONLY released.hak_transaction_ids
    ADD CONSTRAINT hak_transaction_ids_pkey PRIMARY KEY (ledger, id);

CREATE INDEX hak_audit_by_transaction ON released.hak_audit USING gin (transaction_ids);

CREATE INDEX hak_calls_by_fingerprint ON released.hak_calls USING btree (fingerprint, ledger, payer, agent, id) WHERE matchable;

CREATE UNIQUE INDEX hak_calls_by_key ON released.hak_calls USING btree (key_digest) WHERE (key_digest IS NOT NULL);

CREATE INDEX hak_calls_by_queue ON released.hak_calls USING btree (ledger, queue, id) WHERE (queue IS NOT NULL);

CREATE INDEX hak_calls_by_scope ON released.hak_calls USING btree (ledger, payer, agent, id);

CREATE INDEX hak_spends_by_time ON released.hak_spends USING btree (series, at) WHERE (NOT held);

