DROP FUNCTION forget_tenant, cancel_requests, raise_reservation, lock_tenant, gauges, budgets, standing, meter_at, first_meter,
    covers, holders_over, utc_month, utc_day, bucket_after, unix_ns;
