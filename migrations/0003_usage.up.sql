-- Settled requests. Rows are never updated.
CREATE TABLE requests (
    id                 uuid PRIMARY KEY,
    tenant_id          bigint NOT NULL,
    key_id             uuid,
    person_id          uuid,
    admitted_at        timestamptz NOT NULL,
    settled_at         timestamptz NOT NULL,
    prompt_tokens      bigint NOT NULL,
    completion_tokens  bigint NOT NULL,
    cached_tokens      bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    reasoning_tokens   bigint NOT NULL,
    cost               bigint NOT NULL,
    abandoned_cost     bigint NOT NULL,
    first_token_ms     bigint,
    usage_estimated    boolean NOT NULL,
    outcome            text NOT NULL,
    reason             text NOT NULL, -- empty for a success
    workflow           text NOT NULL,
    requested_model    text NOT NULL,
    served_model       text NOT NULL, -- empty if none served it
    evidence           json NOT NULL
);

-- Each commit appends the sums of what it settled and refused.
CREATE TABLE fresh_usage (
    tenant_id          bigint NOT NULL,
    hour               timestamptz NOT NULL,
    key_id             uuid,
    person_id          uuid,
    model              text NOT NULL, -- the one that served, or else the one asked for
    outcome            text NOT NULL, -- "refused" for requests that were not admitted
    reason             text NOT NULL,
    requests           bigint NOT NULL DEFAULT 0,
    refused            bigint NOT NULL DEFAULT 0,
    prompt_tokens      bigint NOT NULL DEFAULT 0,
    completion_tokens  bigint NOT NULL DEFAULT 0,
    cached_tokens      bigint NOT NULL DEFAULT 0,
    cache_write_tokens bigint NOT NULL DEFAULT 0,
    reasoning_tokens   bigint NOT NULL DEFAULT 0,
    cost               bigint NOT NULL DEFAULT 0,
    abandoned_cost     bigint NOT NULL DEFAULT 0,
    first_tokens       bigint NOT NULL DEFAULT 0, -- how many requests first_token_ms sums
    first_token_ms     bigint NOT NULL DEFAULT 0
);

-- What a tenant, or one of its keys or people, has used since the start of a UTC day.
CREATE FUNCTION used_since(tenant bigint, caller uuid, since date, OUT tokens bigint, OUT cost bigint) LANGUAGE sql STABLE AS $$
    SELECT coalesce(sum(prompt_tokens + completion_tokens), 0)::bigint, coalesce(sum(u.cost), 0)::bigint FROM fresh_usage u
    WHERE tenant_id = tenant AND (caller IS NULL OR caller IN (key_id, person_id)) AND hour >= since::timestamp AT TIME ZONE 'UTC'
$$;
