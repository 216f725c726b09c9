// Package postgres connects to the database, rides out its absence, and carries notifications between nodes.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"sluice/internal/await"
)

const (
	// Patience is how long a new request waits for a database that is away.
	Patience = 5 * time.Second
	// RetryInterval is the pause between tries meanwhile.
	RetryInterval = 100 * time.Millisecond

	oldestVersion = 15
)

// ErrAway means that the database could not be reached in time.
var ErrAway = errors.New("the database is unreachable")

// Open connects a pool and checks that the server is one Sluice can use.
func Open(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's message can quote the password.
		return nil, errors.New("DATABASE_URL is not a Postgres connection string; " +
			"expected postgres://user:password@host:5432/database, with special characters in the password percent-encoded")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = Patience
	}
	config.ConnConfig.RuntimeParams["application_name"] = "sluice"
	config.ConnConfig.RuntimeParams["timezone"] = "UTC"
	config.AfterConnect = func(_ context.Context, conn *pgx.Conn) error {
		scanTimesInUTC(conn)
		return nil
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to Postgres: %w", err)
	}
	if err := checkServer(ctx, pool); err != nil {
		pool.Close()
		return nil, err
	}
	return pool, nil
}

func scanTimesInUTC(conn *pgx.Conn) {
	conn.TypeMap().RegisterType(&pgtype.Type{Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC}})
}

func checkServer(ctx context.Context, pool *pgxpool.Pool) error {
	const q = `SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding')`
	var version int
	var encoding string
	if err := pool.QueryRow(ctx, q).Scan(&version, &encoding); err != nil {
		return fmt.Errorf("connect to Postgres: %w", err)
	}
	if version < oldestVersion {
		return fmt.Errorf("the database runs Postgres %d, and Sluice needs %d or newer", version, oldestVersion)
	}
	if encoding != "UTF8" {
		return fmt.Errorf("the database is encoded in %s, and Sluice needs UTF8", encoding)
	}
	return nil
}

// IsAway tells a lost or refused connection from a statement that the server turned down.
func IsAway(err error) bool {
	_, isRefused := errors.AsType[*pgconn.ConnectError](err)
	return isRefused || MayPass(err)
}

// MayPass is [IsAway] without the refusals that only a change of settings mends: a wrong password, database or certificate.
func MayPass(err error) bool {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connection exceptions, exhausted resources, shutdowns, a primary that became a standby, and a transaction that this node left waiting.
		class := pgErr.Code[:2]
		return class == "08" || class == "53" || class == "57" || pgErr.Code == "25006" || pgErr.Code == "25P03"
	}
	_, isNetwork := errors.AsType[net.Error](err)
	return isNetwork || errors.Is(err, ErrAway) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, io.EOF) || errors.Is(err, pgconn.ErrConnClosed) ||
		// A URL that asks for the primary finds only standbys during a failover.
		errors.Is(err, pgconn.ErrReadOnlyConnection) || errors.Is(err, pgconn.ErrStandbyConnection)
}

// IsFault reports whether background work should log its error. It should not if it was told to stop,
// nor if the database is away, which the ledger's heartbeat reports once for everyone.
func IsFault(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil && !IsAway(err)
}

// Patiently repeats a read while the database is away, for up to [Patience].
func Patiently(ctx context.Context, read func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for {
		err := read(ctx)
		if !IsAway(err) {
			return err
		}
		if !await.Sleep(ctx, RetryInterval) {
			return fmt.Errorf("%w: %w", ErrAway, err)
		}
	}
}

// Text makes any string fit a text column, which takes neither NUL nor broken UTF-8.
func Text(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\ufffd"), "\x00", "\ufffd")
}
