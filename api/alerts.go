package api

import (
	"github.com/gofiber/fiber/v2"

	"sluice/openapi"
	"sluice/tenants"
)

func (s *Server) ListAlerts(c *fiber.Ctx, _ openapi.ListAlertsParams) error {
	if tenant := tenantOf(c); tenant.ID != 0 {
		return list(s.Alerts.OfTenant(c.UserContext(), tenant.ID)).ok(c)
	}
	return list(s.Alerts.All(c.UserContext())).ok(c)
}

func (s *Server) listOwnAlerts(c *fiber.Ctx, principal *tenants.Principal) error {
	return list(s.Alerts.OfTenant(c.UserContext(), principal.Tenant.ID)).ok(c)
}

func (s *Server) SendTestAlert(c *fiber.Ctx) error {
	return c.JSON(s.Alerts.SendTest(c.UserContext(), actorOf(c).Name))
}
