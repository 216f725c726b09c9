package tenants

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"sluice/tenants/ledger"
)

// Tenant is a customer, a team, or anything else with limits and a bill of its own.
type Tenant struct {
	ID        int64     `json:"-"`
	Slug      string    `json:"slug"`
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
	Limits    Limits    `json:"limits"`
}

var (
	tenantColumns = "t.id, t.slug, t.name, t.created_at, t." + strings.Join(limitNames, ", t.")
	slugPattern   = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)
)

func (t *Tenant) fields() []any {
	return append([]any{&t.ID, &t.Slug, &t.Name, &t.CreatedAt}, t.Limits.fields()...)
}

func scanTenant(row pgx.CollectableRow) (t Tenant, err error) {
	err = row.Scan(t.fields()...)
	return t, err
}

// NewTenant describes a tenant to create. Name defaults to Slug, and each limit to the schema's default.
type NewTenant struct {
	Slug   string       `json:"slug"`
	Name   string       `json:"name"`
	Limits LimitChanges `json:"limits"`
}

// TenantChanges describes an update. What is nil or absent stays as it is.
type TenantChanges struct {
	Name   *string      `json:"name"`
	Limits LimitChanges `json:"limits"`
}

// CreateTenant adds a tenant.
func (s *Store) CreateTenant(ctx context.Context, spec NewTenant) (tenant Tenant, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		tenant, err = createTenant(ctx, tx, spec)
		return err
	})
	return tenant, err
}

func createTenant(ctx context.Context, tx pgx.Tx, spec NewTenant) (Tenant, error) {
	if !slugPattern.MatchString(spec.Slug) {
		return Tenant{}, &InvalidError{"slug", "must be 1 to 63 lower-case letters, digits, hyphens or underscores, starting with a letter or digit"}
	}
	if _, err := tx.Exec(ctx, `INSERT INTO tenants (slug, name) VALUES ($1, $1)`, spec.Slug); isDuplicate(err) {
		return Tenant{}, ErrSlugTaken
	} else if err != nil {
		return Tenant{}, fmt.Errorf("create a tenant: %w", err)
	}
	return updateTenant(ctx, tx, spec.Slug, TenantChanges{Name: new(cmp.Or(spec.Name, spec.Slug)), Limits: spec.Limits})
}

// UpdateTenant applies all of the changes or none.
func (s *Store) UpdateTenant(ctx context.Context, slug string, changes TenantChanges) (Tenant, error) {
	if !slugPattern.MatchString(slug) {
		return Tenant{}, ErrNoTenant
	}
	var tenant Tenant
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) (err error) {
		tenant, err = updateTenant(ctx, tx, slug, changes)
		return err
	})
	s.known.forget(tenant.ID)
	return tenant, err
}

func updateTenant(ctx context.Context, tx pgx.Tx, slug string, changes TenantChanges) (Tenant, error) {
	if changes.Name != nil {
		if err := checkName("name", *changes.Name); err != nil {
			return Tenant{}, err
		}
	}
	assignments, args, err := changes.Limits.assignments([]any{slug, changes.Name})
	if err != nil {
		return Tenant{}, err
	}
	q := `UPDATE tenants t SET name = coalesce($2, name)` + assignments + ` WHERE slug = $1 RETURNING ` + tenantColumns
	tenant, err := queryOne(ctx, tx, scanTenant, ErrNoTenant, q, args...)
	if err != nil {
		return Tenant{}, err
	}
	l := &tenant.Limits
	return tenant, ledger.SetAllowances(ctx, tx, []ledger.Allowance{{
		TenantID: tenant.ID, ConcurrentStreams: l.ConcurrentStreams, RequestsPerMinute: l.RequestsPerMinute, TokensPerMinute: l.TokensPerMinute,
		DailyTokens: l.DailyTokens, MonthlyTokens: l.MonthlyTokens, DailyUSD: l.DailyUSD, MonthlyUSD: l.MonthlyUSD,
		MaxOutputTokens: l.MaxOutputTokens, Weight: l.Weight,
	}})
}

// Tenant finds a tenant by its slug.
func (s *Store) Tenant(ctx context.Context, slug string) (Tenant, error) {
	if !slugPattern.MatchString(slug) {
		return Tenant{}, ErrNoTenant
	}
	return readOne(ctx, s, scanTenant, ErrNoTenant, `SELECT `+tenantColumns+` FROM tenants t WHERE slug = $1`, slug)
}

// Tenants lists every tenant, by slug.
func (s *Store) Tenants(ctx context.Context) ([]Tenant, error) {
	rows, _ := s.pool.Query(ctx, `SELECT `+tenantColumns+` FROM tenants t ORDER BY slug`)
	return pgx.CollectRows(rows, scanTenant)
}
