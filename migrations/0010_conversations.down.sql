DROP TABLE attachments, checkpoints, running_answers, idempotency_keys, messages, stored_text, conversations;
DROP FUNCTION count_stored_text;
DROP TYPE message_status;
