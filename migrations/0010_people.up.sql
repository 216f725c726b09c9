CREATE TABLE people (
    id            uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    tenant_id     bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    email         text NOT NULL,
    password_hash text NOT NULL,
    role          text NOT NULL CHECK (role IN ('operator', 'read_only_operator', 'tenant_admin', 'member')),
    limits        jsonb NOT NULL DEFAULT '{}',
    created_at    timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX people_email_key ON people (lower(email));

CREATE TABLE sessions (
    token_hash bytea PRIMARY KEY,
    person_id  uuid NOT NULL REFERENCES people ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

-- Keyed by a hash of the address that was typed, whether or not anyone has it.
CREATE TABLE sign_in_attempts (
    email_hash bytea PRIMARY KEY,
    attempts   int NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE setup_links (
    token_hash bytea PRIMARY KEY,
    expires_at timestamptz NOT NULL
);
