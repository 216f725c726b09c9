package postgres

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5"

	"sluice/internal/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestATransactionThatWasLeftWaitingCountsAsAnOutage(t *testing.T) {
	pool, err := Open(t.Context(), pgtest.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()

	err = Transact(t.Context(), pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(t.Context(), `SET LOCAL idle_in_transaction_session_timeout = 1`); err != nil {
			return err
		}
		return tx.Conn().PgConn().WaitForNotification(t.Context())
	})

	if !IsAway(err) {
		t.Errorf("%v would be answered with 500, and not 503", err)
	}
}
