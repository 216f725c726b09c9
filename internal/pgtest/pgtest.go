// Package pgtest gives each test an empty database on a real Postgres.
//
//	func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }
//
//	func TestLedger(t *testing.T) {
//		pool, err := pgxpool.New(t.Context(), pgtest.URL(t))
//		...
//	}
//
// One throwaway server starts when a test first asks for a database. To use a
// server of your own, such as another version, set SLUICE_TEST_DATABASE_URL to
// a postgres:// URL whose user may create databases.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	serverURLVariable = "SLUICE_TEST_DATABASE_URL"
	statementTimeout  = time.Minute
)

var shared throwaway

// Main runs the tests, removes the server if one was started, and returns the
// exit code. It leaves no goroutine behind, so a leak check can follow it.
func Main(m *testing.M) int {
	code := m.Run()
	if err := shared.stop(); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		return max(code, 1)
	}
	return code
}

// URL creates an empty UTF8 database, which is dropped when the test ends,
// and returns its connection URL. Parallel tests may call it.
func URL(t testing.TB) string {
	t.Helper()
	// Budgets and reports go by the UTC day, so no test begins just before one ends.
	if left := time.Until(time.Now().Truncate(24 * time.Hour).Add(24 * time.Hour)); left < time.Minute {
		time.Sleep(left)
	}
	server, err := serverURL()
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	name := "sluice_test_" + strings.ToLower(rand.Text())
	database, err := withDatabase(server, name)
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	// Nobody can be connected to template0, which would make the copy fail.
	if err := execute(server, `CREATE DATABASE `+name+` TEMPLATE template0 ENCODING 'UTF8'`); err != nil {
		t.Fatalf("pgtest: create a database: %v", err)
	}
	t.Cleanup(func() {
		if err := execute(server, `DROP DATABASE IF EXISTS `+name+` WITH (FORCE)`); err != nil {
			t.Errorf("pgtest: drop %s: %v", name, err)
		}
	})
	return database
}

func serverURL() (string, error) {
	if server := os.Getenv(serverURLVariable); server != "" {
		return server, nil
	}
	return shared.url()
}

func withDatabase(server, name string) (string, error) {
	u, err := url.Parse(server)
	if err != nil || (u.Scheme != "postgres" && u.Scheme != "postgresql") {
		// The parser's own error would quote the password.
		return "", errors.New(serverURLVariable + " must be a postgres:// URL")
	}
	u.Path = "/" + name
	// A dbname parameter would win over the path.
	if query := u.Query(); query.Has("dbname") {
		query.Del("dbname")
		u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	}
	return u.String(), nil
}

// execute connects anew each time, as a pool would show up in leak checks.
func execute(server, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), statementTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
