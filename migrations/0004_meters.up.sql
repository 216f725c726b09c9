-- How meters are read, and what is done to them apart from a node's commits.

CREATE FUNCTION unix_ns(moment timestamptz) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN (date_part('epoch', moment - 'epoch'::timestamptz) * 1e6::float8)::bigint * 1000;

-- When a per-minute bucket will be full after amount is taken from it (or, if negative, given back).
CREATE FUNCTION bucket_after(full_at bigint, now_ns bigint, amount bigint, per_minute bigint)
RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN CASE WHEN per_minute > 0
    THEN greatest(full_at, now_ns) + least(trunc(amount * 6e10::float8 / per_minute), 1e17::float8)::bigint
    ELSE 0 END;

CREATE FUNCTION utc_day(moment timestamptz) RETURNS date LANGUAGE sql IMMUTABLE
RETURN (moment AT TIME ZONE 'UTC')::date;

CREATE FUNCTION utc_month(moment timestamptz) RETURNS date LANGUAGE sql IMMUTABLE
RETURN date_trunc('month', moment AT TIME ZONE 'UTC')::date;

-- The holders whose limits a key's or a person's request is under.
CREATE FUNCTION holders_over(caller uuid) RETURNS uuid[] LANGUAGE sql IMMUTABLE
RETURN ARRAY[whole_tenant(), own_limits(), caller];

CREATE FUNCTION covers(holder uuid, caller uuid) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN holder <= own_limits() OR holder IS NOT DISTINCT FROM caller;

-- The meter that a holder would have by now, if it had always had one.
CREATE FUNCTION first_meter(tenant bigint, holder uuid, moment timestamptz) RETURNS meters LANGUAGE plpgsql STABLE AS $$
DECLARE
    caller uuid := CASE WHEN holder > own_limits() THEN holder END;
    m meters;
BEGIN
    SELECT tenant, holder, count(*), coalesce(sum(reserved_tokens), 0), coalesce(sum(reserved_cost), 0), 0, 0
    INTO m.tenant_id, m.holder, m.open_streams, m.reserved_tokens, m.reserved_cost, m.requests_full_at, m.tokens_full_at
    FROM open_requests WHERE tenant_id = tenant AND covers(holder, coalesce(key_id, person_id));
    m.day := utc_day(moment);
    m.month := utc_month(moment);
    SELECT * INTO m.day_tokens, m.day_cost FROM used_since(tenant, caller, m.day);
    SELECT * INTO m.month_tokens, m.month_cost FROM used_since(tenant, caller, m.month);
    RETURN m;
END $$;

-- Brings a stored meter, or the lack of one, up to a moment and to the allowance then in force.
CREATE FUNCTION meter_at(moment timestamptz, l allowances, m meters) RETURNS meters LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF m.day = utc_day(moment) AND (m.requests_per_minute, m.tokens_per_minute) IS NOT DISTINCT FROM (l.requests_per_minute, l.tokens_per_minute) THEN
        RETURN m;
    END IF;
    IF m.tenant_id IS NULL THEN
        m := first_meter(l.tenant_id, l.holder, moment);
    END IF;
    IF m.day <> utc_day(moment) THEN
        m.day := utc_day(moment); m.day_tokens := 0; m.day_cost := 0;
    END IF;
    IF m.month <> utc_month(moment) THEN
        m.month := utc_month(moment); m.month_tokens := 0; m.month_cost := 0;
    END IF;
    -- A debt is measured in the old rate's time, so a changed rate starts with a full bucket.
    IF m.requests_per_minute IS DISTINCT FROM l.requests_per_minute THEN
        m.requests_per_minute := l.requests_per_minute; m.requests_full_at := 0;
    END IF;
    IF m.tokens_per_minute IS DISTINCT FROM l.tokens_per_minute THEN
        m.tokens_per_minute := l.tokens_per_minute; m.tokens_full_at := 0;
    END IF;
    RETURN m;
END $$;

-- A holder's allowance and meter at a moment. A holder with no allowances has no row.
CREATE FUNCTION standing(tenant bigint, whose uuid, moment timestamptz) RETURNS TABLE (allowance allowances, meter meters)
LANGUAGE sql STABLE AS $$
    SELECT l, meter_at(moment, l, m) FROM allowances l LEFT JOIN meters m USING (tenant_id, holder)
    WHERE l.tenant_id = tenant AND l.holder = whose AND l.since <= moment AND moment < l.until
    OFFSET 0 -- or meter_at would run once for each field that is read
$$;

-- The budgets that an allowance sets, against a meter that is up to date.
CREATE FUNCTION budgets(l allowances, m meters)
RETURNS TABLE (name text, in_money boolean, allowed bigint, spent bigint, reserved bigint, resets_at timestamptz)
LANGUAGE sql IMMUTABLE AS $$
    SELECT name, in_money, allowed, spent, reserved, (period + length) AT TIME ZONE 'UTC' FROM (VALUES
        ('daily_tokens', false, l.daily_tokens, m.day_tokens, m.reserved_tokens, m.day, interval '1 day'),
        ('daily_usd', true, l.daily_usd, m.day_cost, m.reserved_cost, m.day, '1 day'),
        ('monthly_tokens', false, l.monthly_tokens, m.month_tokens, m.reserved_tokens, m.month, '1 month'),
        ('monthly_usd', true, l.monthly_usd, m.month_cost, m.reserved_cost, m.month, '1 month')
    ) b (name, in_money, allowed, spent, reserved, period, length)
    WHERE allowed IS NOT NULL
$$;

-- What is in use of each stream, rate and budget limit that an allowance sets.
CREATE FUNCTION gauges(l allowances, m meters, moment timestamptz)
RETURNS TABLE (name text, allowed bigint, used bigint, reserved bigint, resets_at timestamptz) LANGUAGE sql STABLE AS $$
    SELECT 'concurrent_streams', l.concurrent_streams, m.open_streams, 0, NULL WHERE l.concurrent_streams IS NOT NULL
    UNION ALL
    SELECT name, rate, ceil(full_in::numeric * rate / 6e10)::bigint, 0, moment + full_in / 1000 * interval '1 microsecond'
    FROM (VALUES ('requests_per_minute', m.requests_per_minute, m.requests_full_at), ('tokens_per_minute', m.tokens_per_minute, m.tokens_full_at))
        bucket (name, rate, full_at), greatest(full_at - unix_ns(moment), 0) full_in
    WHERE rate IS NOT NULL
    UNION ALL
    SELECT name, allowed, spent, reserved, resets_at FROM budgets(l, m)
$$;

-- Each function below is one round trip, so a node that freezes is never left holding this lock.
CREATE FUNCTION lock_tenant(tenant bigint) RETURNS void LANGUAGE sql AS $$
    SELECT NULL::void FROM meters WHERE tenant_id = tenant AND holder = whole_tenant() FOR UPDATE
$$;

-- Raises an open request's reserved cost to a new total, if every budget over it has room.
CREATE FUNCTION raise_reservation(request uuid, tenant bigint, total bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    moment  timestamptz;
    holders uuid[];
    extra   bigint;
BEGIN
    PERFORM lock_tenant(tenant);
    SELECT clock_timestamp(), holders_over(coalesce(key_id, person_id)), total - reserved_cost INTO moment, holders, extra
    FROM open_requests WHERE id = request;
    IF NOT FOUND OR extra <= 0 THEN
        RETURN FOUND;
    END IF;
    PERFORM FROM unnest(holders) holder, standing(tenant, holder, moment), budgets(allowance, meter)
    WHERE in_money AND extra > allowed - spent - reserved;
    IF FOUND THEN
        RETURN false;
    END IF;
    UPDATE meters SET reserved_cost = reserved_cost + extra WHERE tenant_id = tenant AND holder = ANY (holders);
    UPDATE open_requests SET reserved_cost = total WHERE id = request;
    RETURN true;
END $$;

-- Asks the nodes to end a holder's open requests, and counts those. The lock waits out admissions that are being committed.
CREATE FUNCTION cancel_requests(tenant bigint, holder uuid, why text) RETURNS bigint LANGUAGE sql AS $$
    SELECT lock_tenant(tenant);
    SELECT pg_notify('sluice_cancelled', '');
    WITH running AS (
        SELECT node_id, id FROM open_requests WHERE tenant_id = tenant AND covers(holder, coalesce(key_id, person_id))
    ), asked AS (
        INSERT INTO cancellations SELECT node_id, id, why FROM running ON CONFLICT DO NOTHING
    )
    SELECT count(*) FROM running;
$$;

-- Removes a tenant's meters and allowances, unless it has open requests. Commits then take nothing more from it.
CREATE FUNCTION forget_tenant(tenant bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    -- Allowances can be held by a long transaction, so they are waited for before commits are made to wait.
    PERFORM FROM allowances WHERE tenant_id = tenant FOR UPDATE;
    PERFORM lock_tenant(tenant);
    IF EXISTS (SELECT FROM open_requests WHERE tenant_id = tenant) THEN
        RETURN false;
    END IF;
    DELETE FROM allowances WHERE tenant_id = tenant;
    DELETE FROM meters WHERE tenant_id = tenant;
    RETURN true;
END $$;
