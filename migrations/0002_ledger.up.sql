-- A holder of limits is a whole tenant, the same tenant under the limits that it has set itself, or the id of a key or a person.
CREATE FUNCTION whole_tenant() RETURNS uuid LANGUAGE sql IMMUTABLE RETURN '00000000-0000-0000-0000-000000000000'::uuid;
CREATE FUNCTION own_limits() RETURNS uuid LANGUAGE sql IMMUTABLE RETURN '00000000-0000-0000-0000-000000000001'::uuid;

-- What a holder may use from one moment to another. Its rows cover all time, so an override or an expiry
-- is only a later row. A NULL limit is no limit, and 0 blocks. Money is in billionths of a US dollar.
CREATE TABLE allowances (
    tenant_id           bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    holder              uuid NOT NULL,
    since               timestamptz NOT NULL DEFAULT '-infinity',
    until               timestamptz NOT NULL DEFAULT 'infinity',
    concurrent_streams  bigint,
    requests_per_minute bigint,
    tokens_per_minute   bigint,
    max_output_tokens   bigint,
    weight              bigint,
    daily_tokens        bigint,
    monthly_tokens      bigint,
    daily_usd           bigint,
    monthly_usd         bigint,
    barred              text NOT NULL DEFAULT '', -- the reason to refuse everything
    PRIMARY KEY (tenant_id, holder, until),
    CHECK (since < until),
    CHECK (least(concurrent_streams, requests_per_minute, tokens_per_minute, max_output_tokens, weight,
        daily_tokens, monthly_tokens, daily_usd, monthly_usd) >= 0)
);

-- The tables that requests write have no foreign keys: checking one would wait for whoever is editing the tenant.

-- A meter sums its holder's open and settled requests, in the same transactions that write them. The row lock of the
-- whole tenant's meter guards the tenant's other meters too, and puts all of its admissions and settlements in one order.
CREATE TABLE meters (
    tenant_id           bigint NOT NULL,
    holder              uuid NOT NULL,
    open_streams        bigint NOT NULL DEFAULT 0,
    reserved_tokens     bigint NOT NULL DEFAULT 0,
    reserved_cost       bigint NOT NULL DEFAULT 0,
    -- A per-minute bucket is the moment, in Unix nanoseconds, at which it will be full again at this rate.
    requests_per_minute bigint,
    requests_full_at    bigint NOT NULL DEFAULT 0,
    tokens_per_minute   bigint,
    tokens_full_at      bigint NOT NULL DEFAULT 0,
    -- Spend counts only while its period is the current one, so nothing is ever reset.
    day                 date NOT NULL DEFAULT '-infinity',
    month               date NOT NULL DEFAULT '-infinity',
    day_tokens          bigint NOT NULL DEFAULT 0,
    day_cost            bigint NOT NULL DEFAULT 0,
    month_tokens        bigint NOT NULL DEFAULT 0,
    month_cost          bigint NOT NULL DEFAULT 0,
    -- The node whose request has waited longest for this meter goes next, for as long as it keeps asking.
    turn_node           bigint,
    turn_since          bigint,
    turn_until          bigint,
    turn_limit          bigint,
    turn_reason         text,
    PRIMARY KEY (tenant_id, holder)
) WITH (fillfactor = 20);

-- A row here is a stream slot, a reservation, and the evidence left by a crash.
CREATE TABLE open_requests (
    id              uuid PRIMARY KEY,
    node_id         bigint NOT NULL,
    tenant_id       bigint NOT NULL,
    key_id          uuid,
    person_id       uuid,
    admitted_at     timestamptz NOT NULL,
    prompt_tokens   bigint NOT NULL,
    prompt_cost     bigint NOT NULL,
    paced_tokens    bigint NOT NULL,
    reserved_tokens bigint NOT NULL,
    reserved_cost   bigint NOT NULL,
    workflow        text NOT NULL,
    requested_model text NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = false);

-- Which tenant was given which ids of state that a provider keeps, such as stored responses and their items.
CREATE TABLE provider_state (
    tenant_id bigint NOT NULL,
    given_at  timestamptz NOT NULL,
    tokens    integer NOT NULL, -- what the id adds to a prompt
    id_hash   bytea NOT NULL, -- SHA-256, since an id can be any string of any length
    provider  text NOT NULL, -- its name in the policy
    PRIMARY KEY (tenant_id, id_hash)
);
CREATE INDEX ON provider_state (given_at);

-- One meter's buckets, after a verdict. A rate is NULL where there is no limit.
CREATE TYPE reading AS (
    of_caller           boolean,
    requests_per_minute bigint,
    requests_full_in_ns bigint,
    tokens_per_minute   bigint,
    tokens_full_in_ns   bigint
);

CREATE TYPE verdict AS (
    kind        text,    -- admitted, wait, spent, unpriced, blocked or barred
    reason      text,    -- the limit that decided, or why the holder is barred
    limit_value bigint,
    wait_ns     bigint,  -- until the limit lets this request in; 0 when that depends on others ending
    output_cap  bigint,  -- set when a budget applies
    of_caller   boolean, -- the limit is the key's or the person's
    readings    reading[]
);

CREATE TABLE nodes (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    seen_at       timestamptz NOT NULL DEFAULT now(),
    written_off   boolean NOT NULL DEFAULT false,
    -- The last commit and its answer, for a node that did not hear it.
    last_group    bigint NOT NULL DEFAULT 0,
    last_verdicts verdict[]
) WITH (fillfactor = 10, toast_tuple_target = 8160); -- compressing the verdicts would cost more than judging them

-- Open requests that their node is to end. It reads these when notified, and with each heartbeat.
CREATE TABLE cancellations (
    node_id    bigint NOT NULL REFERENCES nodes ON DELETE CASCADE,
    request_id uuid NOT NULL,
    reason     text NOT NULL,
    PRIMARY KEY (node_id, request_id)
);
