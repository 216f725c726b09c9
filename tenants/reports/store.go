package reports

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"sluice/internal/postgres"
)

const (
	// readers is how many statements a node's reports run at once.
	readers = 3
	// ReadTimeout bounds one statement, with its wait for a turn.
	ReadTimeout = time.Minute
)

// ErrTooSlow means that a read took longer than [ReadTimeout].
var ErrTooSlow = errors.New("the report took too long")

// Store reads reports, and keeps the tables behind them in order.
type Store struct {
	pool *pgxpool.Pool
	// reads are connections of its own, so that no report delays a sign-in or a key's look-up.
	reads *pgxpool.Pool
	flush func(context.Context) error
	// A read takes its tenant's lane and then a turn, so one tenant's flood of reports holds one connection.
	lanes [64]chan struct{}
	turns chan struct{}
}

// Open returns a Store. flush waits until all that this node has answered is in Postgres.
func Open(pool *pgxpool.Pool, flush func(context.Context) error) (*Store, error) {
	config := pool.Config()
	config.MaxConns, config.MinConns, config.MaxConnIdleTime = readers, 0, time.Minute
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		// Tenants and ranges differ too much in size to share a plan, and compiling one takes longer than running it.
		_, err := conn.Exec(ctx, `SET plan_cache_mode = force_custom_plan; SET jit = off; SET work_mem = '32MB';
			SET max_parallel_workers_per_gather = 0; SET random_page_cost = 1.1`)
		return err
	}
	reads, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, fmt.Errorf("connect for reports: %w", err)
	}
	s := &Store{pool: pool, reads: reads, flush: flush, turns: make(chan struct{}, readers)}
	for i := range s.lanes {
		s.lanes[i] = make(chan struct{}, 1)
	}
	return s, nil
}

// Close releases the Store's own connections.
func (s *Store) Close() { s.reads.Close() }

func (s *Store) catchUp(ctx context.Context) error { return postgres.Patiently(ctx, s.flush) }

// read runs one statement for a tenant (0: for the whole service), and holds nothing once it returns.
func read[T any](ctx context.Context, s *Store, tenantID int64, sql string, args pgx.NamedArgs, scan pgx.RowToFunc[T]) (result []T, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, ReadTimeout, ErrTooSlow)
	defer cancel()
	for _, gate := range []chan struct{}{s.lanes[uint64(tenantID)%uint64(len(s.lanes))], s.turns} {
		select {
		case gate <- struct{}{}:
			defer func() { <-gate }()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	err = postgres.Patiently(ctx, func(connecting context.Context) error {
		return s.reads.AcquireFunc(connecting, func(conn *pgxpool.Conn) (err error) {
			rows, _ := conn.Query(ctx, sql, args)
			result, err = pgx.CollectRows(rows, scan)
			return err
		})
	})
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return result, err
}
