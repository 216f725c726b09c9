-- A node commits its queued settlements and admissions with one call to commit_group. Because
-- that is a single round trip, a node that freezes can never be holding a lock.
-- The fields of these types are in the order of the Go structs in tenants/ledger/rows.go.

CREATE TYPE admission AS (
    id              uuid,
    tenant_id       bigint,
    key_id          uuid,
    person_id       uuid,
    workflow        text,
    requested_model text,
    prompt_tokens   bigint,
    prompt_cost     bigint,
    prompt_reserve  bigint, -- the most the prompt can cost, if the provider writes it to its cache
    choices         bigint,
    output_cap      bigint,
    min_output_cap  bigint,
    output_rate     bigint, -- trillionths of a dollar a token; NULL for a model with no price
    paced_tokens    bigint,
    waited_ns       bigint,
    patience_ns     bigint
);

CREATE TYPE settlement AS (
    id                 uuid,
    outcome            text,
    served_model       text,
    prompt_tokens      bigint,
    completion_tokens  bigint,
    cached_tokens      bigint,
    cache_write_tokens bigint,
    reasoning_tokens   bigint,
    usage_estimated    boolean,
    cost               bigint,
    abandoned_cost     bigint,
    first_token_ms     bigint,
    reason             text,
    sent               boolean,
    evidence           text
);

CREATE TYPE refusal_count AS (tenant_id bigint, key_id uuid, person_id uuid, model text, reason text, refusals bigint);

CREATE FUNCTION unix_ns(moment timestamptz) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN (date_part('epoch', moment - 'epoch'::timestamptz) * 1e6::float8)::bigint * 1000;

-- When a per-minute bucket will be full after amount is taken from it (or, if negative, given back).
CREATE FUNCTION bucket_after(full_at bigint, now_ns bigint, amount bigint, per_minute bigint)
RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN CASE WHEN per_minute > 0
    THEN greatest(full_at, now_ns) + least(trunc(amount * 6e10::float8 / per_minute), 1e17::float8)::bigint
    ELSE 0 END;

-- How many output tokens a budget pays for after the prompt; unit is thousandths a token.
CREATE FUNCTION affordable_output(available bigint, prompt bigint, unit bigint)
RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN CASE
    WHEN prompt > greatest(available, 0) THEN 0
    WHEN unit = 0 THEN 1000000000000000
    ELSE least(greatest(available - prompt, 0), 9000000000000000) * 1000 / unit END;

-- Settles each request that is still open, so a repeat or a rival settlement changes nothing.
CREATE FUNCTION settle_requests(settlements settlement[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moment     timestamptz := clock_timestamp();
    now_ns     bigint := unix_ns(moment);
    today      date := moment AT TIME ZONE 'UTC';
    this_month date := date_trunc('month', moment AT TIME ZONE 'UTC');
    this_hour  timestamptz := date_trunc('hour', moment, 'UTC');
BEGIN
    WITH closed AS (
        DELETE FROM open_requests o USING unnest(settlements) s WHERE o.id = s.id
        RETURNING s.*, o.tenant_id, o.key_id, o.person_id, o.admitted_at, o.workflow, o.requested_model,
            o.paced_tokens, o.reserved_tokens, o.reserved_cost
    ), recorded AS (
        INSERT INTO requests
        SELECT id, tenant_id, key_id, person_id, admitted_at, moment, prompt_tokens, completion_tokens,
            cached_tokens, cache_write_tokens, reasoning_tokens, cost, abandoned_cost, first_token_ms, usage_estimated,
            outcome, reason, workflow, requested_model, served_model, evidence::json
        FROM closed
    ), summed AS (
        INSERT INTO fresh_usage
        SELECT tenant_id, this_hour, key_id, person_id, coalesce(nullif(served_model, ''), requested_model), outcome, reason,
            count(*), 0, sum(prompt_tokens), sum(completion_tokens), sum(cached_tokens), sum(cache_write_tokens),
            sum(reasoning_tokens), sum(cost), sum(abandoned_cost), count(first_token_ms), coalesce(sum(first_token_ms), 0)
        FROM closed GROUP BY 1, 3, 4, 5, 6, 7
    )
    UPDATE meters m SET
        open_streams = m.open_streams - c.streams,
        reserved_tokens = m.reserved_tokens - c.reserved_tokens,
        reserved_cost = m.reserved_cost - c.reserved_cost,
        requests_full_at = bucket_after(m.requests_full_at, now_ns, -c.unsent, t.requests_per_minute),
        tokens_full_at = bucket_after(m.tokens_full_at, now_ns, c.tokens - c.paced_tokens, t.tokens_per_minute),
        day = today,
        day_tokens = c.tokens + CASE WHEN m.day = today THEN m.day_tokens ELSE 0 END,
        day_cost = c.cost + CASE WHEN m.day = today THEN m.day_cost ELSE 0 END,
        month = this_month,
        month_tokens = c.tokens + CASE WHEN m.month = this_month THEN m.month_tokens ELSE 0 END,
        month_cost = c.cost + CASE WHEN m.month = this_month THEN m.month_cost ELSE 0 END
    FROM (
        SELECT tenant_id, count(*) AS streams, count(*) FILTER (WHERE NOT sent) AS unsent,
            sum(prompt_tokens + completion_tokens)::bigint AS tokens, sum(cost)::bigint AS cost,
            sum(paced_tokens)::bigint AS paced_tokens, sum(reserved_tokens)::bigint AS reserved_tokens,
            sum(reserved_cost)::bigint AS reserved_cost
        FROM closed GROUP BY tenant_id
    ) c JOIN tenants t ON t.id = c.tenant_id
    WHERE m.tenant_id = c.tenant_id;
END $$;

-- Judges each admission in turn. They come sorted by tenant, and a tenant's in the order of its line.
CREATE FUNCTION admit_requests(node bigint, admissions admission[]) RETURNS verdict[] LANGUAGE plpgsql AS $$
DECLARE
    minute       CONSTANT bigint := 60000000000;
    turn_lease   CONSTANT bigint := 750000000;
    budget_names CONSTANT text[] := '{monthly_usd, monthly_tokens, daily_usd, daily_tokens}';
    moment     timestamptz := clock_timestamp();
    now_ns     bigint := unix_ns(moment);
    today      date := moment AT TIME ZONE 'UTC';
    this_month date := date_trunc('month', moment AT TIME ZONE 'UTC');
    verdicts verdict[] := '{}';
    opened   open_requests[] := '{}';
    place int := 1;
    a admission;
    t tenants;
    m meters;
    v verdict;
    line_waits verdict;
    budgets bigint[];
    spent   bigint[];
    cap bigint; cost bigint; tokens bigint; paced bigint;
    requests_after bigint; tokens_after bigint;
    in_money boolean; prompt bigint; unit bigint; affordable bigint;
BEGIN
    WHILE place <= cardinality(admissions) LOOP
        a := admissions[place];
        SELECT * INTO t FROM tenants WHERE id = a.tenant_id;
        SELECT * INTO m FROM meters WHERE tenant_id = a.tenant_id;
        budgets := ARRAY[t.monthly_usd, t.monthly_tokens, t.daily_usd, t.daily_tokens];
        spent := CASE WHEN m.month = this_month THEN ARRAY[m.month_cost, m.month_tokens] ELSE '{0,0}' END
            || CASE WHEN m.day = today THEN ARRAY[m.day_cost, m.day_tokens] ELSE '{0,0}' END;
        line_waits := NULL;

        LOOP
            v := ROW('admitted', '', 0, 0, 0, 0, 0);
            cap := a.output_cap;
            -- A request that would overfill the bucket takes all of it, and owes the rest at settlement.
            paced := least(a.paced_tokens, t.tokens_per_minute);
            requests_after := bucket_after(m.requests_full_at, now_ns, 1, t.requests_per_minute);
            tokens_after := bucket_after(m.tokens_full_at, now_ns, paced, t.tokens_per_minute);

            <<judge>> BEGIN
                v.reason := CASE 0 WHEN t.concurrent_streams THEN 'concurrent_streams'
                    WHEN t.requests_per_minute THEN 'requests_per_minute' WHEN t.tokens_per_minute THEN 'tokens_per_minute'
                    WHEN t.max_output_tokens THEN 'max_output_tokens' WHEN t.weight THEN 'weight'
                    ELSE CASE WHEN t.id IS NULL THEN 'tenant' ELSE '' END END;
                IF v.reason <> '' THEN
                    v.kind := 'blocked';
                    EXIT judge;
                END IF;

                FOR b IN 1..4 LOOP
                    CONTINUE WHEN budgets[b] IS NULL;
                    in_money := b % 2 = 1;
                    IF in_money AND a.output_rate IS NULL AND budgets[b] > 0 THEN
                        v := ROW('unpriced', budget_names[b], budgets[b], 0, 0, 0, 0);
                        EXIT judge;
                    END IF;
                    prompt := CASE WHEN in_money THEN a.prompt_reserve ELSE a.prompt_tokens END;
                    unit := a.choices * CASE WHEN in_money THEN a.output_rate ELSE 1000 END;
                    affordable := affordable_output(
                        budgets[b] - spent[b] - CASE WHEN in_money THEN m.reserved_cost ELSE m.reserved_tokens END, prompt, unit);
                    IF budgets[b] > 0 AND affordable >= a.min_output_cap THEN
                        cap := least(cap, affordable);
                        v.output_cap := cap;
                    ELSIF budgets[b] > 0 AND affordable_output(budgets[b] - spent[b], prompt, unit) >= a.min_output_cap THEN
                        -- Only reservations are in the way, and most of a reservation comes back.
                        v := ROW('wait', budget_names[b], budgets[b], 0, 0, 0, 0);
                    ELSE
                        v := ROW('spent', budget_names[b], budgets[b], unix_ns(CASE WHEN b <= 2
                            THEN this_month + interval '1 month' ELSE today + interval '1 day' END AT TIME ZONE 'UTC') - now_ns, 0, 0, 0);
                        EXIT judge;
                    END IF;
                END LOOP;

                IF greatest(requests_after, tokens_after) > now_ns + minute THEN
                    v := CASE WHEN requests_after >= tokens_after
                        THEN ROW('wait', 'requests_per_minute', t.requests_per_minute, requests_after - now_ns - minute, 0, 0, 0)::verdict
                        ELSE ROW('wait', 'tokens_per_minute', t.tokens_per_minute, tokens_after - now_ns - minute, 0, 0, 0)::verdict END;
                ELSIF m.open_streams >= t.concurrent_streams THEN
                    v := ROW('wait', 'concurrent_streams', t.concurrent_streams, 0, 0, 0, 0);
                ELSIF v.kind = 'admitted' AND line_waits.kind IS NOT NULL THEN
                    v := line_waits;
                ELSIF v.kind = 'admitted' AND m.turn_until > now_ns AND m.turn_node <> node AND m.turn_since < now_ns - a.waited_ns THEN
                    v := ROW('wait', m.turn_reason, m.turn_limit, 20000000, 0, 0, 0);
                END IF;
            END judge;

            IF v.kind = 'admitted' THEN
                tokens := a.prompt_tokens + cap * a.choices;
                cost := a.prompt_reserve + (cap * a.choices * coalesce(a.output_rate, 0) + 999) / 1000;
                m.open_streams := m.open_streams + 1;
                m.reserved_tokens := m.reserved_tokens + tokens;
                m.reserved_cost := m.reserved_cost + cost;
                m.requests_full_at := requests_after;
                m.tokens_full_at := tokens_after;
                IF m.turn_node = node THEN
                    m.turn_until := 0;
                END IF;
                opened := opened || ROW(a.id, node, a.tenant_id, a.key_id, a.person_id, moment, a.prompt_tokens,
                    a.prompt_cost, paced, tokens, cost, a.workflow, a.requested_model)::open_requests;
            ELSIF v.kind = 'wait' AND line_waits.kind IS NULL AND v.wait_ns < a.patience_ns THEN
                -- This request stays in line: nobody overtakes it, on this node or another.
                line_waits := v;
                IF m.turn_until <= now_ns OR m.turn_node = node OR now_ns - a.waited_ns < m.turn_since THEN
                    m.turn_node := node;
                    m.turn_since := now_ns - a.waited_ns;
                    m.turn_until := now_ns + turn_lease;
                    m.turn_reason := v.reason;
                    m.turn_limit := v.limit_value;
                END IF;
            END IF;
            v.requests_full_in_ns := greatest(m.requests_full_at - now_ns, 0);
            v.tokens_full_in_ns := greatest(m.tokens_full_at - now_ns, 0);
            verdicts := verdicts || v;

            place := place + 1;
            EXIT WHEN (admissions[place]).tenant_id IS DISTINCT FROM a.tenant_id;
            a := admissions[place];
        END LOOP;

        UPDATE meters SET open_streams = m.open_streams, reserved_tokens = m.reserved_tokens,
            reserved_cost = m.reserved_cost, requests_full_at = m.requests_full_at, tokens_full_at = m.tokens_full_at,
            turn_node = m.turn_node, turn_since = m.turn_since, turn_until = m.turn_until,
            turn_reason = m.turn_reason, turn_limit = m.turn_limit
        WHERE tenant_id = m.tenant_id;
    END LOOP;

    INSERT INTO open_requests SELECT * FROM unnest(opened);
    RETURN verdicts;
END $$;

CREATE FUNCTION commit_group(node bigint, group_number bigint, tenant_ids bigint[],
    settlements settlement[], admissions admission[], refused refusal_count[])
RETURNS verdict[] LANGUAGE plpgsql AS $$
DECLARE
    verdicts verdict[] := '{}';
    awaited  bigint[];
BEGIN
    -- Every node locks in this order, so groups cannot deadlock.
    SELECT array_agg(tenant_id) FILTER (WHERE turn_node <> node AND turn_until > unix_ns(now())) INTO awaited
    FROM (SELECT * FROM meters WHERE tenant_id = ANY (tenant_ids) ORDER BY tenant_id FOR UPDATE) locked;

    IF cardinality(settlements) > 0 THEN
        PERFORM settle_requests(settlements);
        IF awaited IS NOT NULL THEN
            PERFORM pg_notify('sluice_slot_freed', tenant::text) FROM unnest(awaited) tenant;
        END IF;
    END IF;
    IF cardinality(admissions) > 0 THEN
        verdicts := admit_requests(node, admissions);
    END IF;
    IF cardinality(refused) > 0 THEN
        INSERT INTO fresh_usage (tenant_id, hour, key_id, person_id, model, outcome, reason, refused)
        SELECT r.tenant_id, date_trunc('hour', now(), 'UTC'), r.key_id, r.person_id, r.model, 'refused', r.reason, r.refusals
        FROM unnest(refused) r;
    END IF;

    UPDATE nodes SET last_group = group_number, last_verdicts = verdicts
    WHERE id = node AND last_group < group_number AND NOT written_off;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'group % of node % is a repeat, or the node was written off', group_number, node;
    END IF;
    RETURN verdicts;
END $$;

-- Raises an open request's reserved cost to a new total, if the tenant's budgets have room.
CREATE FUNCTION raise_reservation(request uuid, tenant bigint, total bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    today date := now() AT TIME ZONE 'UTC';
    extra bigint;
BEGIN
    PERFORM FROM meters WHERE tenant_id = tenant FOR UPDATE;
    SELECT total - reserved_cost INTO extra FROM open_requests WHERE id = request;
    IF NOT FOUND OR extra <= 0 THEN
        RETURN FOUND;
    END IF;
    UPDATE meters m SET reserved_cost = m.reserved_cost + extra FROM tenants t
    WHERE m.tenant_id = tenant AND t.id = tenant
        AND (m.reserved_cost + extra + CASE WHEN m.day = today THEN m.day_cost ELSE 0 END > t.daily_usd) IS NOT TRUE
        AND (m.reserved_cost + extra + CASE WHEN m.month = date_trunc('month', today::timestamp) THEN m.month_cost ELSE 0 END > t.monthly_usd) IS NOT TRUE;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    UPDATE open_requests SET reserved_cost = total WHERE id = request;
    RETURN true;
END $$;
