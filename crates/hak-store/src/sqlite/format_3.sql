-- From format 2 to format 3: limits for each recipient.

-- Format 1 did not record who received an outflow. Its call tells, if it had one recipient.
UPDATE spends SET recipient = (
    SELECT CASE coalesce(json_array_length(recipients), 0)
        WHEN 0 THEN NULL
        WHEN 1 THEN iif(recipients ->> 0 LIKE '0%', recipients ->> 0, 'an unknown party')
        ELSE 'an unknown party'
    END
    FROM (
        SELECT coalesce(document -> '$.effects.recipients', document -> '$.payment.effects.recipients') AS recipients
        FROM calls WHERE calls.id = substr(spends.id, 1, instr(spends.id, '/') - 1) AND json_valid(document)
    )
)
WHERE recipient IS NULL
    AND series IN (SELECT id FROM series WHERE measure LIKE 'out:%')
    AND NOT EXISTS (SELECT 1 FROM spends named WHERE named.id > spends.id || '/' AND named.id < spends.id || '0');

-- A held spend counts in every window, so it sorts after every time.
CREATE INDEX spends_by_recipient ON spends (series, recipient, iif(held, 9223372036854775807, at), held, amount)
WHERE recipient IS NOT NULL;
