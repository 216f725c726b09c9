package api

import (
	"github.com/gofiber/fiber/v2"

	"sluice/openapi"
)

func (s *Server) EraseTenant(c *fiber.Ctx, slug string, params openapi.EraseTenantParams) error {
	if params.Confirm != slug {
		return invalidValue("confirm", "confirm must repeat the tenant's slug, since erasing cannot be undone.")
	}
	finished, err := s.Eraser.Erase(c.UserContext(), actorOf(c), tenantOf(c).ID)
	if err != nil || finished {
		return done(c, err)
	}
	return c.Status(fiber.StatusAccepted).Send(nil)
}
