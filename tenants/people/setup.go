package people

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/text/unicode/norm"

	"sluice/internal/field"
	"sluice/internal/postgres"
	"sluice/internal/secret"
	"sluice/openapi"
	"sluice/tenants"
	"sluice/tenants/audit"
)

// SetupLinkLifetime is how long a first-run link works.
const SetupLinkLifetime = 30 * time.Minute

// The ways in which the first run cannot go ahead.
var (
	ErrAlreadySetUp = errors.New("an operator already exists")
	ErrBadSetupLink = errors.New("the set-up link is wrong, used or expired")
)

// FirstRun is what set-up creates.
type FirstRun struct {
	Tenant       tenants.Tenant
	Key          openapi.IssuedKey
	SessionToken string
}

// NewSetupToken returns the token of a first-run link, or [ErrAlreadySetUp].
func (s *Store) NewSetupToken(ctx context.Context) (string, error) {
	token, hash := secret.New("")
	const q = `
		WITH expired AS (DELETE FROM setup_links WHERE expires_at < now())
		INSERT INTO setup_links SELECT $1, now() + $2::interval WHERE NOT EXISTS (SELECT FROM people) RETURNING true`
	_, err := postgres.One(ctx, s.pool, pgx.RowTo[bool], ErrAlreadySetUp, q, hash, SetupLinkLifetime)
	return token, err
}

// NeedsSetup reports whether nobody can sign in yet.
func (s *Store) NeedsSetup(ctx context.Context) (bool, error) {
	return postgres.One(ctx, s.pool, pgx.RowTo[bool], nil, `SELECT NOT EXISTS (SELECT FROM people)`)
}

// SetUp creates the operator, a first tenant and its first key, and uses up every first-run link.
// If it fails, it creates nothing and the link still works.
func (s *Store) SetUp(ctx context.Context, setup openapi.Setup) (first FirstRun, err error) {
	setup.Email, setup.TenantName = strings.TrimSpace(setup.Email), strings.TrimSpace(setup.TenantName)
	if err := checkSetup(setup); err != nil {
		return FirstRun{}, err
	}
	personID := uuid.New()
	by := audit.Actor{Kind: openapi.ActorKindPerson, ID: &personID, Name: setup.Email}
	err = audit.Transact(ctx, s.pool, by, func(tx *audit.Tx) error {
		if err := useSetupLink(ctx, tx, setup.Token); err != nil {
			return err
		}
		if first.Tenant, err = tenants.Create(ctx, tx, openapi.NewTenant{Slug: slugFrom(setup.TenantName), Name: setup.TenantName}); err != nil {
			return err
		}
		if first.Key, err = tenants.IssueKey(ctx, tx, first.Tenant.ID, openapi.NewKey{Name: "First key"}); err != nil {
			return err
		}
		const q = `INSERT INTO people (id, tenant_id, email, password_hash, role) VALUES ($1, $2, $3, $4, $5)`
		if _, err := tx.Exec(ctx, q, personID, first.Tenant.ID, setup.Email, hashPassword(setup.Password), openapi.RoleOperator); err != nil {
			return fmt.Errorf("create the operator: %w", err)
		}
		first.SessionToken, err = startSession(ctx, tx, personID)
		return err
	})
	return first, err
}

func checkSetup(setup openapi.Setup) error {
	if address, err := mail.ParseAddress(setup.Email); err != nil || address.Address != setup.Email || field.CheckName("", setup.Email) != nil {
		return field.Invalid("email", "must be an email address")
	}
	if err := checkPassword(setup.Password); err != nil {
		return err
	}
	return field.CheckName("tenant_name", setup.TenantName)
}

func useSetupLink(ctx context.Context, tx pgx.Tx, token string) error {
	// Each start prints its own link, and two of them must not both succeed.
	if _, err := tx.Exec(ctx, `LOCK TABLE setup_links IN EXCLUSIVE MODE`); err != nil {
		return fmt.Errorf("use the set-up link: %w", err)
	}
	const q = `
		WITH used AS (DELETE FROM setup_links RETURNING *)
		SELECT true FROM used WHERE token_hash = $1 AND expires_at > now() AND NOT EXISTS (SELECT FROM people)`
	_, err := postgres.One(ctx, tx, pgx.RowTo[bool], ErrBadSetupLink, q, secret.Hash(token))
	return err
}

var (
	accents   = regexp.MustCompile(`\pM`)
	notInSlug = regexp.MustCompile(`[^a-z0-9]+`)
)

func slugFrom(name string) string {
	plain := accents.ReplaceAllString(norm.NFKD.String(name), "")
	slug := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(plain), "-"), "-")
	if tenants.CheckSlug(slug) != nil {
		return "first-tenant"
	}
	return slug
}
