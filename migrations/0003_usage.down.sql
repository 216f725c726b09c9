DROP FUNCTION used_since;
DROP TABLE fresh_usage, requests;
