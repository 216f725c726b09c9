DROP FUNCTION raise_reservation, commit_group, admit_requests, settle_requests, affordable_output, bucket_after, unix_ns;
DROP TYPE refusal_count, settlement, admission;
