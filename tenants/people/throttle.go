package people

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"sluice/internal/postgres"
)

// ThrottledError refuses something that has been tried too often.
type ThrottledError struct {
	// What is in the plural, as in "wrong passwords".
	What       string
	RetryAfter time.Duration
}

func (e *ThrottledError) Error() string { return "too many " + e.What }

// throttle allows each key so many attempts in a window, on all nodes together. Keys ignore case.
type throttle struct {
	what     string
	attempts int
	window   time.Duration
}

// Anyone can use up an address's guesses, so each browser that its owner has signed in from has guesses of its own.
var (
	guessesByAddress = throttle{"wrong passwords for this address", 10, 15 * time.Minute}
	guessesByDevice  = throttle{"wrong passwords from this browser", 10, 15 * time.Minute}
	guessesByPerson  = throttle{"wrong passwords", 10, 15 * time.Minute}
	// Whoever uses these up has sent the owner links that work for as long.
	resetsByAddress = throttle{"requests for a reset link for this address", 3, resetLifetime}
	mailsByTenant   = throttle{"invitations mailed for this tenant", 200, time.Hour}
)

const throttleKey = `sha256(convert_to($1 || ':' || lower($2), 'UTF8'))`

// count comes before the attempt, so that parallel ones count too.
func (s *Store) count(ctx context.Context, t throttle, key string) error {
	const q = `
		INSERT INTO throttles AS t VALUES (` + throttleKey + `, 1, now() + $3::interval)
		ON CONFLICT (key_hash) DO UPDATE SET
			attempts = CASE WHEN t.expires_at > now() THEN t.attempts + 1 ELSE 1 END,
			expires_at = CASE WHEN t.expires_at > now() THEN t.expires_at ELSE excluded.expires_at END
		RETURNING attempts, expires_at - now()`
	type tally struct {
		Attempts int
		Left     time.Duration
	}
	counted, err := postgres.AtDoor(ctx, s.Tenants.Door, pgx.RowToStructByPos[tally], nil, q, t.what, key, t.window)
	if err != nil {
		return fmt.Errorf("count %s: %w", t.what, err)
	}
	if counted.Attempts > t.attempts {
		return &ThrottledError{What: t.what, RetryAfter: counted.Left}
	}
	return nil
}

func (t throttle) clear(ctx context.Context, tx pgx.Tx, key string) error {
	if _, err := tx.Exec(ctx, `DELETE FROM throttles WHERE key_hash = `+throttleKey, t.what, key); err != nil {
		return fmt.Errorf("forget %s: %w", t.what, err)
	}
	return nil
}

// unlock gives the person all of their guesses back.
func (a account) unlock(ctx context.Context, tx pgx.Tx) error {
	if err := guessesByAddress.clear(ctx, tx, a.Email); err != nil {
		return err
	}
	if err := guessesByPerson.clear(ctx, tx, a.ID.String()); err != nil {
		return err
	}
	// Guesses are counted by a device's id.
	if _, err := tx.Exec(ctx, `UPDATE known_devices SET id = DEFAULT WHERE person_id = $1`, a.ID); err != nil {
		return fmt.Errorf("unlock a person's devices: %w", err)
	}
	return nil
}
