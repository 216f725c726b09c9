-- A node commits its queued settlements and admissions with one call to commit_group. Because
-- that is a single round trip, a node that freezes can never be holding a lock.
-- The fields of these types are in the order of the Go structs in tenants/ledger/rows.go.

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

-- Settles each request that is still open, so a repeat or a rival settlement changes nothing.
CREATE FUNCTION settle_requests(node bigint, settlements settlement[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moment     timestamptz := clock_timestamp();
    now_ns     bigint := unix_ns(moment);
    today      date := utc_day(moment);
    this_month date := utc_month(moment);
    this_hour  timestamptz := date_trunc('hour', moment, 'UTC');
    notices    bigint;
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
    ), freed AS (
        UPDATE meters m SET
            open_streams = m.open_streams - c.streams,
            reserved_tokens = m.reserved_tokens - c.reserved_tokens,
            reserved_cost = m.reserved_cost - c.reserved_cost,
            requests_full_at = bucket_after(m.requests_full_at, now_ns, -c.unsent, m.requests_per_minute),
            tokens_full_at = bucket_after(m.tokens_full_at, now_ns, c.tokens - c.paced_tokens, m.tokens_per_minute),
            day = today,
            day_tokens = c.tokens + CASE WHEN m.day = today THEN m.day_tokens ELSE 0 END,
            day_cost = c.cost + CASE WHEN m.day = today THEN m.day_cost ELSE 0 END,
            month = this_month,
            month_tokens = c.tokens + CASE WHEN m.month = this_month THEN m.month_tokens ELSE 0 END,
            month_cost = c.cost + CASE WHEN m.month = this_month THEN m.month_cost ELSE 0 END
        FROM (
            SELECT tenant_id, holder, count(*) AS streams, count(*) FILTER (WHERE NOT sent) AS unsent,
                sum(prompt_tokens + completion_tokens)::bigint AS tokens, sum(cost)::bigint AS cost,
                sum(paced_tokens)::bigint AS paced_tokens, sum(reserved_tokens)::bigint AS reserved_tokens,
                sum(reserved_cost)::bigint AS reserved_cost
            FROM closed, unnest(holders_over(coalesce(key_id, person_id))) holder GROUP BY tenant_id, holder
        ) c
        WHERE (m.tenant_id, m.holder) = (c.tenant_id, c.holder)
        RETURNING m.tenant_id, m.holder, m.turn_node, m.turn_until
    )
    SELECT count(pg_notify('sluice_slot_freed', tenant_id || ' ' || holder)) INTO notices
    FROM freed WHERE turn_node <> node AND turn_until > now_ns;
END $$;

CREATE FUNCTION commit_group(node bigint, group_number bigint, tenant_ids bigint[],
    settlements settlement[], admissions admission[], refused refusal_count[])
RETURNS verdict[] LANGUAGE plpgsql AS $$
DECLARE
    verdicts verdict[] := '{}';
    -- Every node locks in this order, so groups cannot deadlock. A tenant that was forgotten has no meter.
    locked bigint[] := ARRAY(
        SELECT tenant_id FROM meters WHERE tenant_id = ANY (tenant_ids) AND holder = whole_tenant() ORDER BY tenant_id FOR UPDATE);
BEGIN
    IF cardinality(settlements) > 0 THEN
        PERFORM settle_requests(node, settlements);
    END IF;
    IF cardinality(admissions) > 0 THEN
        verdicts := admit_requests(node, locked, admissions);
    END IF;
    IF cardinality(refused) > 0 THEN
        INSERT INTO fresh_usage (tenant_id, hour, key_id, person_id, model, outcome, reason, refused)
        SELECT r.tenant_id, date_trunc('hour', now(), 'UTC'), r.key_id, r.person_id, r.model, 'refused', r.reason, r.refusals
        FROM unnest(refused) r WHERE r.tenant_id = ANY (locked);
    END IF;

    UPDATE nodes SET last_group = group_number, last_verdicts = verdicts
    WHERE id = node AND last_group < group_number AND NOT written_off;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'group % of node % is a repeat, or the node was written off', group_number, node;
    END IF;
    RETURN verdicts;
END $$;
