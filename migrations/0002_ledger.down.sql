DROP TABLE open_requests, meters, nodes;
DROP FUNCTION follow_tenant_with_meter CASCADE;
DROP TYPE verdict;
