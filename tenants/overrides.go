package tenants

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"sluice/internal/field"
	"sluice/internal/postgres"
	"sluice/openapi"
	"sluice/tenants/audit"
)

// MaxOverrides is how many overrides a tenant can have in force.
const MaxOverrides = 20

const longestOverride = 366 * 24 * time.Hour

// The ways in which a change to overrides fails.
var (
	ErrNoOverride       = errors.New("no such override")
	ErrTooManyOverrides = errors.New("too many overrides")
)

// CreateOverride replaces some of a tenant's limits until a moment.
func (s *Store) CreateOverride(ctx context.Context, by audit.Actor, tenantID int64, spec openapi.NewOverride) (override openapi.Override, err error) {
	limits, err := changeSettings(nil, spec.Limits)
	if err != nil {
		return override, err
	}
	if len(limits) == 0 {
		return override, field.Invalid("limits", "must set at least one limit")
	}
	if err := field.CheckOptionalName("note", spec.Note); err != nil {
		return override, err
	}
	_, err = s.edit(ctx, by, tenantID, nil, func(tx *audit.Tx, t *Tenant) error {
		if length := spec.ExpiresAt.Sub(t.readAt); length <= 0 || length > longestOverride {
			return field.Invalid("expires_at", "must be a time within the next year")
		}
		if len(t.Overrides) >= MaxOverrides {
			return ErrTooManyOverrides
		}
		const q = `
			WITH expired AS (DELETE FROM overrides WHERE tenant_id = $1 AND expires_at <= now())
			INSERT INTO overrides (tenant_id, limits, expires_at, note) VALUES ($1, $2, $3, $4)
			RETURNING id, limits, expires_at, note, created_at`
		override, err = postgres.One(ctx, tx, pgx.RowToStructByName[openapi.Override], ErrNoTenant, q, tenantID, limits, spec.ExpiresAt, spec.Note)
		if err != nil {
			return fmt.Errorf("add an override: %w", err)
		}
		return t.record(ctx, tx, "override.create", nil, override)
	})
	return override, err
}

// EndOverride ends an override before its time.
func (s *Store) EndOverride(ctx context.Context, by audit.Actor, tenantID int64, id uuid.UUID) error {
	_, err := s.edit(ctx, by, tenantID, nil, func(tx *audit.Tx, t *Tenant) error {
		place := slices.IndexFunc(t.Overrides, func(o openapi.Override) bool { return o.ID == id })
		if place < 0 {
			return ErrNoOverride
		}
		if _, err := tx.Exec(ctx, `DELETE FROM overrides WHERE tenant_id = $1 AND id = $2`, tenantID, id); err != nil {
			return fmt.Errorf("end an override: %w", err)
		}
		return t.record(ctx, tx, "override.end", t.Overrides[place], nil)
	})
	return err
}
