-- The tables that every request writes have no foreign keys: checking one would lock the
-- tenant's row once per request. Only the functions behind commit_group write to them.

CREATE TYPE verdict AS (
    kind        text,   -- admitted, wait, spent, blocked or unpriced
    reason      text,   -- the limit that decided
    limit_value bigint,
    wait_ns     bigint, -- until the limit lets this request in; 0 when that depends on others ending
    output_cap  bigint, -- set when a budget applies
    requests_full_in_ns bigint,
    tokens_full_in_ns   bigint
);

CREATE TABLE nodes (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    seen_at       timestamptz NOT NULL DEFAULT now(),
    written_off   boolean NOT NULL DEFAULT false,
    -- The last commit and its answer, for a node that did not hear it.
    last_group    bigint NOT NULL DEFAULT 0,
    last_verdicts verdict[]
) WITH (fillfactor = 10);

-- A meter sums its tenant's open and settled requests, in the same transactions that write them.
-- Its row lock puts all of the tenant's admissions and settlements in one order.
CREATE TABLE meters (
    tenant_id        bigint PRIMARY KEY REFERENCES tenants ON DELETE CASCADE,
    open_streams     bigint NOT NULL DEFAULT 0,
    reserved_tokens  bigint NOT NULL DEFAULT 0,
    reserved_cost    bigint NOT NULL DEFAULT 0,
    -- A per-minute bucket is the moment at which it will be full again, in Unix nanoseconds.
    requests_full_at bigint NOT NULL DEFAULT 0,
    tokens_full_at   bigint NOT NULL DEFAULT 0,
    -- Spend counts only while its period is the current one, so nothing is ever reset.
    day              date NOT NULL DEFAULT '-infinity',
    day_tokens       bigint NOT NULL DEFAULT 0,
    day_cost         bigint NOT NULL DEFAULT 0,
    month            date NOT NULL DEFAULT '-infinity',
    month_tokens     bigint NOT NULL DEFAULT 0,
    month_cost       bigint NOT NULL DEFAULT 0,
    -- The node whose request has waited longest goes next, for as long as it keeps asking.
    turn_node        bigint NOT NULL DEFAULT 0,
    turn_since       bigint NOT NULL DEFAULT 0,
    turn_until       bigint NOT NULL DEFAULT 0,
    turn_reason      text,
    turn_limit       bigint
) WITH (fillfactor = 20);

CREATE FUNCTION follow_tenant_with_meter() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        INSERT INTO meters (tenant_id) VALUES (NEW.id);
    ELSE
        -- A debt is measured in the old rate's time, so a changed rate starts with a full bucket.
        UPDATE meters SET
            requests_full_at = CASE WHEN NEW.requests_per_minute = OLD.requests_per_minute THEN requests_full_at ELSE 0 END,
            tokens_full_at = CASE WHEN NEW.tokens_per_minute = OLD.tokens_per_minute THEN tokens_full_at ELSE 0 END
        WHERE tenant_id = NEW.id;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER follow_with_meter AFTER INSERT OR UPDATE ON tenants
    FOR EACH ROW EXECUTE FUNCTION follow_tenant_with_meter();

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
