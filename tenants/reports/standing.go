package reports

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"sluice/internal/money"
)

// Standing is a tenant's use in the present calendar month (UTC), and what it holds now.
type Standing struct {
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

// Standing reads a tenant's totals. They include everything that this node has already answered.
func (s *Store) Standing(ctx context.Context, tenantID int64) (Standing, error) {
	const q = `
		SELECT * FROM date_trunc('month', now(), 'UTC') since, LATERAL (
			SELECT coalesce(sum(requests), 0), coalesce(sum(refused), 0), coalesce(sum(prompt_tokens), 0),
				coalesce(sum(completion_tokens), 0), coalesce(sum(cost), 0)::bigint
			FROM (
				SELECT requests, refused, prompt_tokens, completion_tokens, cost FROM usage_tenant_month WHERE tenant_id = @tenant AND period >= since
				UNION ALL
				SELECT requests, refused, prompt_tokens, completion_tokens, cost FROM fresh_usage WHERE tenant_id = @tenant AND hour >= since
			) sums
		) used, (
			SELECT count(*), coalesce(sum(reserved_tokens), 0), coalesce(sum(reserved_cost), 0)::bigint FROM open_requests WHERE tenant_id = @tenant
		) held`
	if err := s.catchUp(ctx); err != nil {
		return Standing{}, err
	}
	rows, err := read(ctx, s, tenantID, q, pgx.NamedArgs{"tenant": tenantID}, pgx.RowToStructByPos[Standing])
	if err != nil {
		return Standing{}, fmt.Errorf("read a tenant's usage: %w", err)
	}
	rows[0].Since = rows[0].Since.UTC()
	return rows[0], nil
}
