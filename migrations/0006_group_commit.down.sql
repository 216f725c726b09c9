DROP FUNCTION commit_group, settle_requests, correct_write_offs;
DROP TYPE kept_id, refusal_count, settlement;
