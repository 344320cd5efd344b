-- From format 2 to format 3: limits for each recipient.

-- A process of format 2 takes this lock in every commit, after it has read the format.
LOCK TABLE hak_spends;

-- Format 1 did not record who received an outflow. Its call tells, if it had one recipient.
UPDATE hak_spends f SET recipient = (
    SELECT CASE
        WHEN listed = '' THEN NULL
        WHEN listed ~ '^"0[^"]+"$' THEN btrim(listed, '"')
        ELSE 'an unknown party'
    END
    FROM hak_calls c, substring(c.document FROM '"recipients":\[([^]]*)\],"unbounded":') AS listed
    WHERE c.id = split_part(f.id, '/', 1)
)
WHERE recipient IS NULL
    AND series IN (SELECT id FROM hak_series WHERE measure LIKE 'out:%')
    AND NOT EXISTS (SELECT FROM hak_spends named WHERE named.id > f.id || '/' AND named.id < f.id || '0');

-- A held spend counts in every window, so it sorts after every time.
CREATE INDEX hak_spends_by_recipient
ON hak_spends (series, recipient, (CASE WHEN held THEN 9223372036854775807 ELSE at END))
WHERE recipient IS NOT NULL;

-- What a meter counts for each recipient, of a list of names or between two.
CREATE FUNCTION hak_shares(meter jsonb, moment bigint, recipients jsonb)
RETURNS TABLE (name text, in_window numeric, on_hold numeric) LANGUAGE plpgsql STABLE AS $$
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

-- Whether any payee has more than it may. Each of the limits is [[name, …], most].
CREATE FUNCTION hak_passes_recipient_limits(item jsonb, moment bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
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

-- As in format 2, with the limits for each recipient numbered after the others.
CREATE OR REPLACE FUNCTION hak_apply(change jsonb, moment bigint) RETURNS text LANGUAGE plpgsql AS $$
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
