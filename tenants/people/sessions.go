package people

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"sluice/internal/postgres"
	"sluice/internal/secret"
	"sluice/tenants"
)

const (
	// SessionLifetime is how long a person stays signed in.
	SessionLifetime = 30 * 24 * time.Hour

	maxSignInAttempts = 10
	signInWindow      = 15 * time.Minute
)

// The ways in which a person fails to authenticate.
var (
	ErrWrongPassword = errors.New("wrong email address or password")
	ErrSignedOut     = errors.New("not signed in")
)

// ThrottledError refuses a sign-in after too many wrong passwords for one address.
type ThrottledError struct{ RetryAfter time.Duration }

func (e *ThrottledError) Error() string { return "too many sign-in attempts" }

// SignIn checks a password and returns the token of a new session.
func (s *Store) SignIn(ctx context.Context, email, password string) (token string, err error) {
	email = postgres.Text(strings.TrimSpace(email))
	if err := s.countSignInAttempt(ctx, email); err != nil {
		return "", err
	}
	var personID uuid.UUID
	var hash string
	err = s.pool.QueryRow(ctx, `SELECT id, password_hash FROM people WHERE lower(email) = lower($1)`, email).Scan(&personID, &hash)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return "", fmt.Errorf("sign in: %w", err)
	}
	if !passwordMatches(password, hash) {
		return "", ErrWrongPassword
	}
	const tidy = `WITH expired AS (DELETE FROM sessions WHERE expires_at < now())
		DELETE FROM sign_in_attempts WHERE email_hash = sha256(convert_to(lower($1), 'UTF8')) OR expires_at < now()`
	if _, err := s.pool.Exec(ctx, tidy, email); err != nil {
		return "", fmt.Errorf("sign in: %w", err)
	}
	return startSession(ctx, s.pool, personID)
}

// countSignInAttempt counts before the password is checked, so that parallel guesses count too.
func (s *Store) countSignInAttempt(ctx context.Context, email string) error {
	const q = `
		INSERT INTO sign_in_attempts AS a VALUES (sha256(convert_to(lower($1), 'UTF8')), 1, now() + $2::interval)
		ON CONFLICT (email_hash) DO UPDATE SET
			attempts = CASE WHEN a.expires_at > now() THEN a.attempts + 1 ELSE 1 END,
			expires_at = CASE WHEN a.expires_at > now() THEN a.expires_at ELSE excluded.expires_at END
		RETURNING attempts, expires_at - now()`
	var attempts int
	var left time.Duration
	if err := s.pool.QueryRow(ctx, q, email, signInWindow).Scan(&attempts, &left); err != nil {
		return fmt.Errorf("count a sign-in attempt: %w", err)
	}
	if attempts > maxSignInAttempts {
		return &ThrottledError{RetryAfter: left}
	}
	return nil
}

func startSession(ctx context.Context, db postgres.Querier, personID uuid.UUID) (token string, err error) {
	token, hash := secret.New("")
	const q = `INSERT INTO sessions VALUES ($1, $2, now() + $3::interval) RETURNING person_id`
	if _, err := postgres.One(ctx, db, pgx.RowTo[uuid.UUID], ErrSignedOut, q, hash, personID, SessionLifetime); err != nil {
		return "", fmt.Errorf("start a session: %w", err)
	}
	return token, nil
}

// SignedIn finds the person whose session this is.
func (s *Store) SignedIn(ctx context.Context, token string) (*Person, error) {
	if token == "" {
		return nil, ErrSignedOut
	}
	const q = `SELECT ` + tenants.Columns + `, p.id, p.email, p.role, p.limits
		FROM sessions s JOIN people p ON p.id = s.person_id JOIN tenants t ON t.id = p.tenant_id
		WHERE s.token_hash = $1 AND s.expires_at > now()`
	return postgres.One(ctx, s.pool, scanPerson, ErrSignedOut, q, secret.Hash(token))
}

// SignOut ends a session.
func (s *Store) SignOut(ctx context.Context, token string) error {
	if _, err := s.pool.Exec(ctx, `DELETE FROM sessions WHERE token_hash = $1`, secret.Hash(token)); err != nil {
		return fmt.Errorf("sign out: %w", err)
	}
	return nil
}
