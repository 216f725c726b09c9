// Package reports reads what the ledger wrote: usage in any grouping, and the log of requests.
//
// A commit appends its sums to fresh_usage, which costs it no index and no lock. Every few seconds one node moves
// those rows into the rollups, in one transaction. A report reads rollups and fresh_usage in one statement, so it
// sees each request exactly once, wherever that is at the time.
//
// There are five levels of rollup, each by hour, day and month. A report reads the smallest level that has the
// dimensions it groups and filters by, and covers its range with whole months, then whole days, then hours. Its work
// therefore follows the number of groups and periods, and not the number of requests.
//
// The log has indexes by time, by tenant, and by a tenant's failures. For any other filter it asks the rollups which
// tenants and hours hold matches, and reads only those, so a filter that matches little does not walk the table.
//
// Pruning removes requests and never touches a rollup. Erasing a tenant subtracts its hours from every rollup.
package reports
