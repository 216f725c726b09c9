DROP FUNCTION admit_requests, outweighs, judge, budget_verdict, affordable_output;
DROP TYPE admission;
