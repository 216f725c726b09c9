package pgtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"sluice/internal/localpg"
)

const (
	keeperVariable = "SLUICE_PGTEST_KEEPER"
	readyPrefix    = "ready: "
)

// A test binary that panics or is killed runs no cleanup, so Postgres belongs
// to a second copy of the binary, the keeper. It branches off here, before any
// TestMain, and cleans up when its stdin closes, however the tests ended.
func init() {
	if os.Getenv(keeperVariable) == "" {
		return
	}
	if err := keep(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func keep() (err error) {
	// Printing to tests that have died raises SIGPIPE.
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // An error is an end too.
		cancel()
	}()

	dir, err := os.MkdirTemp("", "sluice-pgtest-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	server, err := localpg.Start(ctx, localpg.Config{Dir: dir, Settings: map[string]string{
		"fsync":            "off",
		"full_page_writes": "off",
		"max_connections":  "300",
		// Most connections last only for one test, and each would load these for itself.
		"shared_preload_libraries": "plpgsql",
		"jit":                      "off",
	}})
	if err != nil {
		return err
	}
	fmt.Println(readyPrefix + server.URL())

	select {
	case <-ctx.Done():
	case <-server.Exited():
	}
	return server.Stop()
}
