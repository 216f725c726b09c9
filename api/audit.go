package api

import (
	"github.com/gofiber/fiber/v2"

	"sluice/openapi"
)

func (s *Server) ListAuditEntries(c *fiber.Ctx, params openapi.ListAuditEntriesParams) error {
	return respond(s.Tenants.AuditLog(c.UserContext(), actorOf(c), tenantOf(c).ID, params)).ok(c)
}
