package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"sluice/internal/money"
	"sluice/internal/postgres"
)

// ErrNoRequest means that no request with that id was admitted.
var ErrNoRequest = errors.New("no such request")

// Usage is a tenant's use in the present calendar month (UTC), and what it holds now.
type Usage struct {
	Since            time.Time    `json:"since"`
	Requests         int64        `json:"requests"`
	Refused          int64        `json:"refused"`
	PromptTokens     int64        `json:"prompt_tokens"`
	CompletionTokens int64        `json:"completion_tokens"`
	Cost             money.Amount `json:"cost_usd"`
	OpenStreams      int64        `json:"open_streams"`
	ReservedTokens   int64        `json:"reserved_tokens"`
	ReservedCost     money.Amount `json:"reserved_usd"`
}

// Usage reads a tenant's totals. They include everything that this node has already answered.
func (l *Ledger) Usage(ctx context.Context, tenantID int64) (Usage, error) {
	const q = `
		SELECT since, coalesce(requests, 0), coalesce(refused, 0), coalesce(prompt_tokens, 0), coalesce(completion_tokens, 0),
			coalesce(cost, 0), open_streams, reserved_tokens, reserved_cost
		FROM (SELECT $1::bigint AS tenant_id, count(*) AS open_streams, coalesce(sum(reserved_tokens), 0)::bigint AS reserved_tokens,
			coalesce(sum(reserved_cost), 0)::bigint AS reserved_cost FROM open_requests WHERE tenant_id = $1) m, date_trunc('month', now(), 'UTC') since,
		LATERAL (SELECT sum(requests)::bigint AS requests, sum(prompt_tokens)::bigint AS prompt_tokens,
				sum(completion_tokens)::bigint AS completion_tokens, sum(cost)::bigint AS cost
			FROM fresh_usage WHERE tenant_id = m.tenant_id AND hour >= since) used,
		LATERAL (SELECT sum(refused)::bigint AS refused FROM fresh_usage WHERE tenant_id = m.tenant_id AND hour >= since) turned_away
		WHERE m.tenant_id = $1`
	var usage Usage
	err := postgres.Patiently(ctx, func(ctx context.Context) (err error) {
		if err := l.Flush(ctx); err != nil {
			return err
		}
		rows, _ := l.pool.Query(ctx, q, tenantID)
		usage, err = pgx.CollectOneRow(rows, pgx.RowToStructByPos[Usage])
		return err
	})
	if err != nil {
		return Usage{}, fmt.Errorf("read usage: %w", err)
	}
	usage.Since = usage.Since.UTC()
	return usage, nil
}

// Record is one admitted request. Outcome and SettledAt are nil while it runs.
type Record struct {
	Tenant           string          `json:"tenant"`
	KeyID            *uuid.UUID      `json:"key_id"`
	PersonID         *uuid.UUID      `json:"person_id"`
	Workflow         string          `json:"workflow"`
	RequestedModel   string          `json:"requested_model"`
	AdmittedAt       time.Time       `json:"admitted_at"`
	SettledAt        *time.Time      `json:"settled_at"`
	Outcome          *Outcome        `json:"outcome"`
	ServedModel      *string         `json:"served_model"`
	PromptTokens     int64           `json:"prompt_tokens"`
	CompletionTokens int64           `json:"completion_tokens"`
	CachedTokens     int64           `json:"cached_tokens"`
	CacheWriteTokens int64           `json:"cache_write_tokens"`
	ReasoningTokens  int64           `json:"reasoning_tokens"`
	UsageEstimated   bool            `json:"usage_estimated"`
	Cost             money.Amount    `json:"cost_usd"`
	AbandonedCost    money.Amount    `json:"abandoned_cost_usd"`
	Evidence         json.RawMessage `json:"-"`
}

// Request reads one request's record.
func (l *Ledger) Request(ctx context.Context, id uuid.UUID) (Record, error) {
	const q = `
		SELECT slug, key_id, person_id, workflow, requested_model, admitted_at, settled_at, outcome, nullif(served_model, ''),
			prompt_tokens, completion_tokens, cached_tokens, cache_write_tokens, reasoning_tokens, usage_estimated,
			cost, abandoned_cost, evidence
		FROM requests r JOIN tenants t ON t.id = r.tenant_id WHERE r.id = $1
		UNION ALL
		SELECT slug, key_id, person_id, workflow, requested_model, admitted_at, NULL, NULL, NULL, prompt_tokens, 0, 0, 0, 0, true, 0, 0, '{}'
		FROM open_requests r JOIN tenants t ON t.id = r.tenant_id WHERE r.id = $1`
	var record Record
	err := postgres.Patiently(ctx, func(ctx context.Context) (err error) {
		rows, _ := l.pool.Query(ctx, q, id)
		record, err = pgx.CollectOneRow(rows, pgx.RowToStructByPos[Record])
		return err
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return Record{}, ErrNoRequest
	}
	if err != nil {
		return Record{}, fmt.Errorf("read a request: %w", err)
	}
	return record, nil
}
