package api

import (
	"github.com/gofiber/fiber/v2"

	"sluice/openapi"
	"sluice/tenants/audit"
)

func (s *Server) ListAuditEntries(c *fiber.Ctx, params openapi.ListAuditEntriesParams) error {
	return respond(audit.List(c.UserContext(), s.Database, tenantOf(c).ID, params)).ok(c)
}
