DROP TABLE alert_notices, alerts;
DROP FUNCTION queue_alert_notice;
