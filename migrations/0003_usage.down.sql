DROP FUNCTION erase_usage, prune_requests, fold_usage, add_to_rollups, used_since;
DROP TABLE usage_rollups, fresh_usage, request_log, requests;
DROP TYPE usage_rollup;
