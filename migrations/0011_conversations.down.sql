DROP TABLE attachments, checkpoints, running_answers, idempotency_keys, messages, conversations;
