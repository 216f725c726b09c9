DROP TABLE audit_log, api_keys, overrides, tenants, plans;
DROP FUNCTION announce_tenant_change;
