CREATE TABLE people (
    id                uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    tenant_id         bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    email             text NOT NULL,
    name              text NOT NULL DEFAULT '',
    password_hash     text NOT NULL DEFAULT '', -- no password matches the empty one
    password_tried    boolean NOT NULL DEFAULT false, -- it has been counted as a guess at the address's other accounts
    issuer            text, -- with subject, who they are to an identity provider
    subject           text,
    role              text NOT NULL CHECK (role IN ('operator', 'read_only_operator', 'tenant_admin', 'member')),
    limits            jsonb NOT NULL DEFAULT '{}',
    suspended         boolean NOT NULL DEFAULT false,
    created_at        timestamptz NOT NULL DEFAULT now(),
    last_signed_in_at timestamptz,
    UNIQUE (issuer, subject, tenant_id),
    CHECK ((issuer IS NULL) = (subject IS NULL)),
    CHECK (issuer IS NULL OR password_hash = '')
);
-- An address names one password account in a tenant. With single sign-on it is only a label.
CREATE UNIQUE INDEX people_email_key ON people (lower(email), tenant_id) WHERE issuer IS NULL;
CREATE INDEX ON people (tenant_id, lower(email), id);
CREATE INDEX ON people (id) WHERE role = 'operator';

-- One row. With an address it makes a password's salt, so that hashes cannot be worked out before they are stolen.
CREATE TABLE salt_seed (seed text PRIMARY KEY);
INSERT INTO salt_seed VALUES (gen_random_uuid());

CREATE TABLE sessions (
    token_hash bytea PRIMARY KEY,
    person_id  uuid NOT NULL REFERENCES people ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON sessions (person_id);
CREATE INDEX ON sessions (expires_at);

-- Browsers in which a person has given the right password.
CREATE TABLE known_devices (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    token_hash bytea NOT NULL,
    person_id  uuid NOT NULL REFERENCES people ON DELETE CASCADE,
    expires_at timestamptz NOT NULL,
    UNIQUE (token_hash, person_id)
);
CREATE INDEX ON known_devices (person_id);
CREATE INDEX ON known_devices (expires_at);

CREATE TABLE invitations (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    token_hash bytea NOT NULL UNIQUE,
    tenant_id  bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    email      text NOT NULL,
    role       text NOT NULL,
    made_by    uuid REFERENCES people ON DELETE CASCADE,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON invitations (tenant_id);
CREATE INDEX ON invitations (made_by);

CREATE TABLE reset_links (
    token_hash bytea PRIMARY KEY,
    person_id  uuid NOT NULL REFERENCES people ON DELETE CASCADE,
    made_by    uuid REFERENCES people ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON reset_links (person_id);
CREATE INDEX ON reset_links (made_by);

CREATE TABLE setup_links (
    token_hash bytea PRIMARY KEY,
    expires_at timestamptz NOT NULL
);

-- Keyed by a hash of what is throttled, such as an address that was typed, whether or not anyone has it. A row lasts an hour at most.
CREATE TABLE throttles (
    key_hash   bytea PRIMARY KEY,
    attempts   int NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON throttles (expires_at);
