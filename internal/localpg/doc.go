// Package localpg runs Sluice's own durable Postgres, for when no other is
// configured. It keeps everything in one data folder:
//
//	postgres/         the cluster and its socket, open to their owner only
//	postgres.initdb/  a cluster being created, renamed once it is whole
//	postgres.lock     locked by the Sluice that is using the folder
//	postgres.log      Postgres's recent output, and postgres.log.1 before it
//
// Two locks tell who is alive, because a pid in a file outlasts its process
// and may since have gone to another. Sluice alone holds postgres.lock. The
// second lock is on the cluster folder, through a descriptor that Postgres and
// all its children inherit, so it lasts exactly as long as one of them does.
// Finding the first free and the second held means that a Sluice was killed
// and left its Postgres behind.
//
// A third lock, on the data folder itself, is a turn. A server holds it while
// it starts or stops Postgres, and a command for as long as it borrows it. So
// whoever has the turn finds Postgres either ready or free to be started.
package localpg
