DROP TABLE cancellations, nodes, provider_state, open_requests, meters, allowances;
DROP TYPE verdict, reading;
DROP FUNCTION own_limits, whole_tenant;
