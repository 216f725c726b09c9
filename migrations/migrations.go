// Package migrations embeds the database schema and brings a database up to it.
package migrations

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database"
	migratepgx "github.com/golang-migrate/migrate/v4/database/pgx/v5"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

//go:embed *.sql
var files embed.FS

// Apply runs the migrations that the database lacks. Nodes that start together take turns.
func Apply(config *pgx.ConnConfig) error {
	migrator, err := open(config)
	if err != nil {
		return fmt.Errorf("prepare migrations: %w", withCause(err))
	}
	defer migrator.Close()

	switch err := migrator.Up(); {
	case err == nil, errors.Is(err, migrate.ErrNoChange):
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the database was migrated by a newer Sluice than this one: %w", err)
	default:
		return fmt.Errorf("migrate the database: %w", withCause(err))
	}
}

// withCause lets a caller tell a lost connection, which the library's error does not unwrap to.
func withCause(err error) error {
	if failed, ok := errors.AsType[*database.Error](err); ok {
		return failed.OrigErr
	}
	return err
}

func open(config *pgx.ConnConfig) (*migrate.Migrate, error) {
	source, err := iofs.New(files, ".")
	if err != nil {
		return nil, err
	}
	db := stdlib.OpenDB(*config)
	driver, err := migratepgx.WithInstance(db, &migratepgx.Config{})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return migrate.NewWithInstance("embedded", source, "postgres", driver)
}
