package api

import (
	"encoding/json"
	"fmt"

	"github.com/gofiber/fiber/v2"
	"github.com/google/uuid"

	"sluice/chat"
	"sluice/tenants"
	"sluice/tenants/reports"
)

// forTenant looks up the tenant that the path names.
func (s *Server) forTenant(handle func(*fiber.Ctx, tenants.Tenant) error) fiber.Handler {
	return func(c *fiber.Ctx) error {
		tenant, err := s.Tenants.Tenant(c.UserContext(), c.Params("slug"))
		if err != nil {
			return err
		}
		return handle(c, tenant)
	}
}

func (s *Server) listTenants(c *fiber.Ctx) error {
	all, err := s.Tenants.Tenants(c.UserContext())
	if err != nil {
		return err
	}
	return sendList(c, all)
}

func (s *Server) createTenant(c *fiber.Ctx) error {
	spec, err := decodeBody[tenants.NewTenant](c)
	if err != nil {
		return err
	}
	tenant, err := s.Tenants.CreateTenant(c.UserContext(), spec)
	if err != nil {
		return err
	}
	return c.Status(fiber.StatusCreated).JSON(tenant)
}

func (s *Server) getTenant(c *fiber.Ctx, tenant tenants.Tenant) error { return c.JSON(tenant) }

func (s *Server) updateTenant(c *fiber.Ctx) error {
	changes, err := decodeBody[tenants.TenantChanges](c)
	if err != nil {
		return err
	}
	tenant, err := s.Tenants.UpdateTenant(c.UserContext(), c.Params("slug"), changes)
	if err != nil {
		return err
	}
	return c.JSON(tenant)
}

func (s *Server) listKeys(c *fiber.Ctx, tenant tenants.Tenant) error {
	keys, err := s.Tenants.Keys(c.UserContext(), tenant.ID)
	if err != nil {
		return err
	}
	return sendList(c, keys)
}

func (s *Server) createKey(c *fiber.Ctx, tenant tenants.Tenant) error {
	spec, err := decodeBody[tenants.NewKey](c)
	if err != nil {
		return err
	}
	if _, known := s.Pipeline.Router.Table().Policy.Workflows[spec.Workflow]; !known && spec.Workflow != "" {
		return invalidValue("workflow", fmt.Sprintf("The policy file has no workflow %q.", spec.Workflow))
	}
	key, err := s.Tenants.CreateKey(c.UserContext(), tenant.ID, spec)
	if err != nil {
		return err
	}
	return c.Status(fiber.StatusCreated).JSON(key)
}

func (s *Server) revokeKey(c *fiber.Ctx, tenant tenants.Tenant) error {
	id, err := uuid.Parse(c.Params("id"))
	if err != nil {
		return tenants.ErrNoKey
	}
	if err := s.Tenants.RevokeKey(c.UserContext(), tenant.ID, id); err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}

func (s *Server) getUsage(c *fiber.Ctx, tenant tenants.Tenant) error {
	usage, err := s.Reports.Standing(c.UserContext(), tenant.ID)
	if err != nil {
		return err
	}
	return c.JSON(usage)
}

func (s *Server) getRequest(c *fiber.Ctx) error {
	id, ok := chat.ParseRequestID(c.Params("id"))
	if !ok {
		return reports.ErrNoRequest
	}
	record, err := s.Reports.Request(c.UserContext(), 0, uuid.UUID(id))
	if err != nil {
		return err
	}
	evidence := chat.Evidence{Attempts: []chat.Attempt{}}
	if err := json.Unmarshal(record.Evidence, &evidence); err != nil {
		return fmt.Errorf("read a request's evidence: %w", err)
	}
	return c.JSON(struct {
		ID chat.RequestID `json:"id"`
		reports.Record
		chat.Evidence
	}{id, record, evidence})
}
