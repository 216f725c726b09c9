DROP TABLE cancellations, nodes, open_requests, meters, allowances;
DROP TYPE verdict, reading;
DROP FUNCTION own_limits, whole_tenant;
