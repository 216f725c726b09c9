DROP FUNCTION commit_group, settle_requests;
DROP TYPE refusal_count, settlement;
