-- A column of limits is a JSON object in the API's form, with only the limits that are set there.
-- The ledger reads what follows from them, in allowances.

CREATE TABLE plans (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    slug       text NOT NULL UNIQUE,
    name       text NOT NULL,
    limits     jsonb NOT NULL,
    version    bigint NOT NULL DEFAULT 1,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE tenants (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    slug       text NOT NULL UNIQUE,
    name       text NOT NULL,
    plan_id    bigint REFERENCES plans,
    limits     jsonb NOT NULL DEFAULT '{}',
    own_limits jsonb NOT NULL DEFAULT '{}', -- set by the tenant's admins
    suspended  boolean NOT NULL DEFAULT false,
    version    bigint NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    erased_at  timestamptz -- the row stays, blank, only until the tenant's usage is gone
);
CREATE INDEX ON tenants (plan_id);

CREATE TABLE overrides (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    tenant_id  bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    limits     jsonb NOT NULL,
    note       text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON overrides (tenant_id);

CREATE TABLE api_keys (
    id                    uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    tenant_id             bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name                  text NOT NULL,
    secret_hash           bytea NOT NULL UNIQUE,
    secret_hint           text NOT NULL,
    old_secret_hash       bytea UNIQUE,
    old_secret_expires_at timestamptz,
    workflow              text NOT NULL,
    on_overflow           text NOT NULL CHECK (on_overflow IN ('trim', 'refuse')),
    limits                jsonb NOT NULL DEFAULT '{}',
    suspended             boolean NOT NULL DEFAULT false,
    created_at            timestamptz NOT NULL DEFAULT now(),
    expires_at            timestamptz,
    revoked_at            timestamptz
);
CREATE INDEX ON api_keys (tenant_id);

-- An entry outlives its tenant and its actor, so it has no foreign keys.
CREATE TABLE audit_log (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at          timestamptz NOT NULL DEFAULT clock_timestamp(),
    actor_kind  text NOT NULL,
    actor_id    uuid,
    actor_name  text NOT NULL,
    by_operator boolean NOT NULL DEFAULT false, -- as they were then
    request_id  text,
    tenant_id   bigint,
    action      text NOT NULL,
    target_id   text NOT NULL,
    target_name text NOT NULL,
    before      jsonb,
    after       jsonb
);
CREATE INDEX ON audit_log (tenant_id, id);

-- Nodes remember what a key may do. This tells them when to forget.
CREATE FUNCTION announce_tenant_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('sluice_tenant_changed', to_jsonb(OLD) ->> TG_ARGV[0]);
    RETURN NULL;
END $$;

CREATE TRIGGER announce_change AFTER UPDATE OR DELETE ON tenants
    FOR EACH ROW EXECUTE FUNCTION announce_tenant_change('id');
CREATE TRIGGER announce_change AFTER UPDATE OR DELETE ON api_keys
    FOR EACH ROW EXECUTE FUNCTION announce_tenant_change('tenant_id');
