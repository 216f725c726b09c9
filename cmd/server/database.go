package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"sluice/internal/await"
	"sluice/internal/localpg"
	"sluice/internal/postgres"
	"sluice/migrations"
)

const (
	startRetryInterval = 500 * time.Millisecond
	triesPerWarning    = 20
)

// databaseSettings is embedded by every command that uses the database.
type databaseSettings struct {
	DataDir string `env:"SLUICE_DATA_DIR" placeholder:"DIR" help:"Where the built-in Postgres lives. It is used unless DATABASE_URL is set."`
}

func (d databaseSettings) dataDir() (string, error) {
	if d.DataDir != "" {
		return d.DataDir, nil
	}
	return localpg.DefaultDir()
}

// withDatabase lends a subcommand the database of an installation, whether or not a server is running. It never creates
// or migrates one. Others wait for the built-in Postgres meanwhile, so work must be brief, and must not wait for a person.
func (d databaseSettings) withDatabase(ctx context.Context, term terminal, work func(*pgxpool.Pool) error) error {
	use := func(url string) error {
		pool, err := postgres.Open(ctx, url)
		if err != nil {
			return err
		}
		defer pool.Close()
		if err := migrations.Check(ctx, pool); err != nil {
			return err
		}
		return work(pool)
	}
	if url := term.env("DATABASE_URL"); url != "" {
		return use(url)
	}
	dir, err := d.dataDir()
	if err != nil {
		return err
	}
	err = localpg.Borrow(ctx, localpg.Config{Dir: dir, Log: term.log}, use)
	if errors.Is(err, localpg.ErrNoCluster) {
		return fmt.Errorf("%w; set SLUICE_DATA_DIR or DATABASE_URL as it is set for the server", err)
	}
	return err
}

// awayError is a start that failed for want of Postgres, and may work later.
type awayError struct{ error }

// awaitDatabase returns once Postgres answers, even with a refusal. An address that is wrong looks like
// an outage, so the warning comes at once, and has the cause.
func awaitDatabase(ctx context.Context, term terminal, cause error) {
	for tries := 0; postgres.MayPass(cause) && ctx.Err() == nil; tries++ {
		if tries%triesPerWarning == 0 {
			term.log.Warn("cannot reach Postgres, and will start when it answers; if it is running, check DATABASE_URL", "error", cause)
		}
		await.Sleep(ctx, startRetryInterval)
		var pool *pgxpool.Pool
		if pool, cause = postgres.Open(ctx, term.env("DATABASE_URL")); cause == nil {
			pool.Close()
		}
	}
}

// openDatabase creates the database if there is none, and migrates it.
func (n *node) openDatabase(ctx context.Context) (err error) {
	url := n.env("DATABASE_URL")
	if url == "" {
		if url, err = n.startPostgres(ctx); err != nil {
			return err
		}
	}
	if n.pool, err = postgres.Open(ctx, url); err != nil {
		return err
	}
	n.onStop(n.pool.Close)
	return migrations.Apply(n.pool.Config().ConnConfig)
}

func (n *node) startPostgres(ctx context.Context) (url string, err error) {
	dir, err := n.settings.dataDir()
	if err != nil {
		return "", err
	}
	server, err := localpg.Start(ctx, localpg.Config{Dir: dir, Log: n.log})
	if err != nil {
		return "", err
	}
	n.stops = append(n.stops, server.Stop)
	n.background(func(ctx context.Context) {
		select {
		case <-server.Exited():
			n.failed <- errors.New("the built-in Postgres has stopped")
		case <-ctx.Done():
		}
	})
	return server.URL(), nil
}
