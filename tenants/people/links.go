package people

import (
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"sluice/openapi"
)

// Link is the address of a page that takes a token. That goes in the fragment, which browsers send to no server.
func (s *Store) Link(page, token string) string { return s.PublicURL + page + "#token=" + token }

// offer is what a link's token stands for. ID is the invitation's, or for a reset the person's.
type offer struct {
	openapi.LinkOffer
	ID       uuid.UUID
	TenantID int64
}

var scanOffer = pgx.RowToStructByName[offer]
