package api

import (
	"github.com/gofiber/fiber/v2"

	"sluice/openapi"
)

// respond takes what a call into the domain returned, to be sent as JSON unless it failed.
func respond[T any](value T, err error) response { return response{value, err} }

// list is respond for a list with no pages.
func list[T any](items []T, err error) response {
	return response{fiber.Map{"object": openapi.ListObjectList, "data": append([]T{}, items...)}, err}
}

// done answers 204 for a call that succeeded.
func done(c *fiber.Ctx, err error) error {
	if err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}

type response struct {
	value any
	err   error
}

func (r response) ok(c *fiber.Ctx) error      { return r.send(c, fiber.StatusOK) }
func (r response) created(c *fiber.Ctx) error { return r.send(c, fiber.StatusCreated) }

func (r response) send(c *fiber.Ctx, status int) error {
	if r.err != nil {
		return r.err
	}
	return c.Status(status).JSON(r.value)
}
