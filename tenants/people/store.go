// Package people keeps those who sign in: their roles, their passwords and their sessions.
package people

import (
	"context"
	"errors"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"sluice/internal/postgres"
	"sluice/openapi"
	"sluice/tenants"
	"sluice/tenants/ledger"
)

// ErrNoPerson means that the tenant has nobody with that id.
var ErrNoPerson = errors.New("no such person")

// Store reads and writes people.
type Store struct {
	pool    *pgxpool.Pool
	tenants *tenants.Store
}

// NewStore returns a Store.
func NewStore(pool *pgxpool.Pool, tenants *tenants.Store) *Store {
	return &Store{pool: pool, tenants: tenants}
}

// Person is someone who can sign in. They chat as a caller of their tenant.
type Person struct {
	*tenants.Principal
	Email string
	Role  openapi.Role
}

// Find looks up one of a tenant's people.
func (s *Store) Find(ctx context.Context, tenantID int64, id uuid.UUID) (*Person, error) {
	const q = `SELECT ` + tenants.Columns + `, p.id, p.email, p.role, p.limits
		FROM people p JOIN tenants t ON t.id = p.tenant_id WHERE p.tenant_id = $1 AND p.id = $2`
	return postgres.One(ctx, s.pool, scanPerson, ErrNoPerson, q, tenantID, id)
}

func scanPerson(row pgx.CollectableRow) (*Person, error) {
	var p Person
	var caller ledger.Caller
	var limits openapi.LimitSettings
	tenant, err := tenants.Scan(row, &caller.PersonID, &p.Email, &p.Role, &limits)
	if err != nil {
		return nil, err
	}
	p.Principal = tenants.NewPrincipal(tenant, caller, limits)
	return &p, nil
}
