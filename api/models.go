package api

import (
	"github.com/gofiber/fiber/v2"

	"sluice/chat"
	"sluice/chat/routing"
	"sluice/openapi"
	"sluice/tenants"
)

func describeModel(m *routing.Model) openapi.Model {
	return openapi.Model{ID: m.Name, Object: "model", OwnedBy: "sluice", Description: m.Description, ContextTokens: m.ContextTokens}
}

func (s *Server) listModels(c *fiber.Ctx, principal *tenants.Principal) error {
	var models []openapi.Model
	for _, m := range s.Pipeline.Router.Table().Models {
		if chat.MayUse(&principal.Limits, m) {
			models = append(models, describeModel(m))
		}
	}
	return list(models, nil).ok(c)
}

func (s *Server) getModel(c *fiber.Ctx, principal *tenants.Principal) error {
	m := s.Pipeline.Router.Table().Model(c.Params("+"))
	if m == nil || !chat.MayUse(&principal.Limits, m) {
		return unknownModel(c.Params("+"))
	}
	return c.JSON(describeModel(m))
}

func (s *Server) ListOwnModels(c *fiber.Ctx) error { return s.listModels(c, callerOf(c)) }
