package api

import (
	"encoding/json"
	"fmt"

	"github.com/gofiber/fiber/v2"
	"github.com/google/uuid"

	"sluice/chat"
	"sluice/tenants/reports"
)

func (s *Server) GetTenantUsage(c *fiber.Ctx, _ string) error {
	return respond(s.Reports.Standing(c.UserContext(), tenantOf(c).ID)).ok(c)
}

func (s *Server) GetRequest(c *fiber.Ctx, text string) error {
	id, ok := chat.ParseRequestID(text)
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
