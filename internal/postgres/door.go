package postgres

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const maxAtDoor = 4096

// ErrCrowded refuses a look-up for which too many are waiting already.
var ErrCrowded = errors.New("too many credentials are waiting to be checked")

// Door is a pool as those use it who have yet to prove who they are. Anyone can make up a key or a
// token, so the look-ups of all of them together get half of the connections and a line of bounded length.
type Door struct {
	pool    *pgxpool.Pool
	turns   chan struct{}
	present atomic.Int64
}

// NewDoor returns a Door to pool.
func NewDoor(pool *pgxpool.Pool) *Door {
	return &Door{pool: pool, turns: make(chan struct{}, max(pool.Config().MaxConns/2, 1))}
}

// AtDoor is [One] in its turn at the door.
func AtDoor[T any](ctx context.Context, d *Door, scan pgx.RowToFunc[T], missing error, sql string, args ...any) (T, error) {
	values, err := AllAtDoor(ctx, d, scan, sql, args...)
	return first(values, err, missing)
}

// AllAtDoor is [All] in its turn at the door.
func AllAtDoor[T any](ctx context.Context, d *Door, scan pgx.RowToFunc[T], sql string, args ...any) (values []T, err error) {
	defer d.present.Add(-1)
	if d.present.Add(1) > maxAtDoor {
		return nil, ErrCrowded
	}
	err = Patiently(ctx, func(ctx context.Context) error {
		return through(ctx, d.turns, func() (err error) {
			values, err = All(ctx, d.pool, scan, sql, args...)
			return err
		})
	})
	return values, err
}
