CREATE TABLE conversations (
    number        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    person_id     uuid REFERENCES people ON DELETE CASCADE,
    key_id        uuid REFERENCES api_keys ON DELETE CASCADE,
    owner         uuid NOT NULL GENERATED ALWAYS AS (coalesce(person_id, key_id)) STORED,
    id            uuid NOT NULL, -- the owner may choose it, so it says nothing of anyone else's
    pinned        boolean NOT NULL DEFAULT false,
    created_at    timestamptz NOT NULL DEFAULT now(),
    active_at     timestamptz NOT NULL DEFAULT now(),
    leaf_id       uuid, -- the end of the viewed branch
    title         text NOT NULL,
    title_final   boolean NOT NULL, -- its owner or a model wrote it
    title_due     timestamptz, -- a model is writing one, and has until then
    model         text NOT NULL,
    system_prompt text NOT NULL,
    message_bytes bigint NOT NULL DEFAULT 0,
    -- It takes up whole blocks, so that most writes need not wait for its owner's row in stored_text.
    bytes         bigint NOT NULL GENERATED ALWAYS AS (((octet_length(system_prompt) + message_bytes) / 8192 + 1) * 8192) STORED,
    signature     bit varying, -- a Bloom filter of its messages' text, for search
    UNIQUE (owner, id),
    CHECK (num_nonnulls(person_id, key_id) = 1)
);
ALTER TABLE conversations ALTER signature SET STORAGE PLAIN;
-- The list's index. Its condition is always true, and keeps it from the look-ups by id that would read all of an owner's part of it.
CREATE INDEX ON conversations (owner, pinned, active_at, id) WHERE number > 0;
CREATE INDEX ON conversations (person_id) WHERE person_id IS NOT NULL;
CREATE INDEX ON conversations (key_id) WHERE key_id IS NOT NULL;

-- What each owner's conversations take up. Storing one costs nothing, so no budget bounds it.
CREATE TABLE stored_text (
    owner uuid PRIMARY KEY,
    bytes bigint NOT NULL
) WITH (fillfactor = 50);

CREATE FUNCTION count_stored_text() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    growth bigint := coalesce(NEW.bytes, 0) - coalesce(OLD.bytes, 0);
    whose  uuid := coalesce(NEW.owner, OLD.owner);
BEGIN
    INSERT INTO stored_text AS s VALUES (whose, growth) ON CONFLICT (owner) DO UPDATE SET bytes = s.bytes + growth;
    IF TG_OP = 'DELETE' THEN
        DELETE FROM stored_text WHERE owner = whose AND bytes = 0;
    END IF;
    RETURN NULL;
END $$;

-- They wait for the commit, so that the owner's row is locked last and for no round trip.
CREATE CONSTRAINT TRIGGER count_text AFTER INSERT OR DELETE ON conversations
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION count_stored_text();
CREATE CONSTRAINT TRIGGER count_growth AFTER UPDATE ON conversations
    INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.bytes <> OLD.bytes) EXECUTE FUNCTION count_stored_text();

CREATE TYPE message_status AS ENUM ('running', 'complete', 'stopped', 'refused', 'failed', 'interrupted');

-- Messages form a tree, with the user's at even depths and answers at odd ones. An answer's id is its request's.
-- The JSON is not jsonb, which refuses some strings.
CREATE TABLE messages (
    id           uuid PRIMARY KEY,
    conversation bigint NOT NULL REFERENCES conversations ON DELETE CASCADE,
    parent_id    uuid,
    depth        int NOT NULL,
    created_at   timestamptz NOT NULL,
    replaced     boolean NOT NULL DEFAULT false, -- a retry or a continuation has its place among the versions
    rejected     boolean NOT NULL DEFAULT false, -- its prompt was turned down, so later prompts leave out what it answers
    status       message_status NOT NULL,
    model        text NOT NULL DEFAULT '',
    content      text NOT NULL,
    reasoning    text NOT NULL DEFAULT '',
    attachments  json,
    outcome      json,
    outline      json, -- its events without their text, from which they can be replayed
    last_event   int
) WITH (toast_tuple_target = 8160); -- every turn reads the earlier ones, so what fits a page is not compressed
CREATE INDEX ON messages (conversation, depth);

CREATE TABLE idempotency_keys (
    owner       uuid NOT NULL,
    key         text NOT NULL,
    fingerprint bytea NOT NULL,
    answer_id   uuid NOT NULL UNIQUE REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (owner, key)
);

-- Whoever deletes an answer's row here is the one to write how it ended.
CREATE TABLE running_answers (
    id           uuid PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    conversation bigint NOT NULL UNIQUE,
    node_id      bigint NOT NULL,
    stopping     boolean NOT NULL DEFAULT false,
    followed     boolean NOT NULL DEFAULT false -- from another node, which wants notifications
);

-- A checkpoint has an answer's events after one position and up to another.
CREATE TABLE checkpoints (
    answer_id uuid NOT NULL REFERENCES running_answers ON DELETE CASCADE,
    since     int NOT NULL,
    until     int NOT NULL,
    entries   json NOT NULL,
    PRIMARY KEY (answer_id, until)
);

CREATE TABLE attachments (
    id           uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    person_id    uuid REFERENCES people ON DELETE CASCADE,
    key_id       uuid REFERENCES api_keys ON DELETE CASCADE,
    owner        uuid NOT NULL GENERATED ALWAYS AS (coalesce(person_id, key_id)) STORED,
    conversation bigint REFERENCES conversations ON DELETE CASCADE, -- NULL until a message uses it
    created_at   timestamptz NOT NULL DEFAULT now(),
    media_type   text NOT NULL,
    width        int NOT NULL,
    height       int NOT NULL,
    data         bytea NOT NULL,
    CHECK (num_nonnulls(person_id, key_id) = 1)
);
ALTER TABLE attachments ALTER data SET STORAGE EXTERNAL; -- images are compressed already
CREATE INDEX ON attachments (owner);
CREATE INDEX ON attachments (conversation, created_at);
CREATE INDEX ON attachments (person_id) WHERE person_id IS NOT NULL;
CREATE INDEX ON attachments (key_id) WHERE key_id IS NOT NULL;
