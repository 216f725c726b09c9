-- A row is one episode of a condition, from firing to recovery.
CREATE TABLE alerts (
    id          uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    kind        text NOT NULL,
    subject     text NOT NULL, -- a route, a provider or a tenant's slug
    paged       boolean NOT NULL, -- it goes to the webhook as well as to the log
    fired_at    timestamptz NOT NULL DEFAULT now(),
    resolved_at timestamptz,

    -- An alert about routes lapses when no node has seen its condition for the calm period.
    detail    text NOT NULL DEFAULT '',
    routes    text[] NOT NULL DEFAULT '{}',
    workflows text[] NOT NULL DEFAULT '{}',
    owners    text[] NOT NULL DEFAULT '{}',
    seen_at   timestamptz,
    calm      interval,

    -- An alert about a budget keeps its figures as they were when it fired.
    tenant_id   bigint REFERENCES tenants ON DELETE CASCADE,
    tenant_name text NOT NULL DEFAULT '',
    budget      text NOT NULL DEFAULT '',
    period      date,
    allowed     bigint NOT NULL DEFAULT 0,
    spent       bigint NOT NULL DEFAULT 0,
    needed      bigint -- what must be left of a spent budget for it to recover
);
-- However many nodes see a condition, it fires once.
CREATE UNIQUE INDEX alerts_firing ON alerts (kind, subject, budget) WHERE resolved_at IS NULL;
CREATE INDEX ON alerts (resolved_at);
CREATE INDEX ON alerts (tenant_id);

-- What the webhook has yet to accept.
CREATE TABLE alert_notices (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    alert_id uuid NOT NULL REFERENCES alerts ON DELETE CASCADE,
    topic    text NOT NULL, -- notices on one topic go in order
    recovery boolean NOT NULL,
    attempts int NOT NULL DEFAULT 0,
    due_at   timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON alert_notices (alert_id);
CREATE INDEX ON alert_notices (topic, id);

CREATE FUNCTION queue_alert_notice() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO alert_notices (alert_id, topic, recovery)
    VALUES (NEW.id, NEW.subject || ' ' || NEW.budget, NEW.resolved_at IS NOT NULL);
    RETURN NULL;
END $$;

CREATE TRIGGER queue_notice AFTER INSERT OR UPDATE OF resolved_at ON alerts
    FOR EACH ROW WHEN (NEW.paged) EXECUTE FUNCTION queue_alert_notice();
