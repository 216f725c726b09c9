package api

import (
	"errors"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"sluice/openapi"
	"sluice/tenants/people"
)

// GetSession answers 200 for a visitor who is signed out too, since that is no error for the page that asks.
func (s *Server) GetSession(c *fiber.Ctx) error {
	person, err := s.People.SignedIn(c.UserContext(), c.Cookies(sessionCookie))
	if errors.Is(err, people.ErrSignedOut) {
		needsSetup, err := s.People.NeedsSetup(c.UserContext())
		if err != nil {
			return err
		}
		return c.JSON(openapi.Visitor{NeedsSetup: needsSetup})
	}
	if err != nil {
		return err
	}
	signedIn := openapi.Session{Email: person.Email, Role: person.Role, Tenant: openapi.TenantName{Slug: person.Tenant.Slug, Name: person.Tenant.Name}}
	return c.JSON(openapi.Visitor{Session: &signedIn})
}

func (s *Server) SetUp(c *fiber.Ctx) error {
	setup, err := decodeBody[openapi.Setup](c)
	if err != nil {
		return err
	}
	first, err := s.People.SetUp(c.UserContext(), setup)
	if err != nil {
		return err
	}
	setSessionCookie(c, first.SessionToken, time.Now().Add(people.SessionLifetime))
	return c.Status(fiber.StatusCreated).JSON(openapi.FirstRun{Tenant: first.Tenant.Tenant, Key: first.Key})
}

func (s *Server) SignIn(c *fiber.Ctx) error {
	form, err := decodeBody[openapi.Credentials](c)
	if err != nil {
		return err
	}
	token, err := s.People.SignIn(c.UserContext(), form.Email, form.Password)
	if err != nil {
		return err
	}
	setSessionCookie(c, token, time.Now().Add(people.SessionLifetime))
	return c.SendStatus(fiber.StatusNoContent)
}

func (s *Server) SignOut(c *fiber.Ctx) error {
	if err := s.People.SignOut(c.UserContext(), c.Cookies(sessionCookie)); err != nil {
		return err
	}
	setSessionCookie(c, "", time.Unix(0, 0))
	return c.SendStatus(fiber.StatusNoContent)
}

func setSessionCookie(c *fiber.Ctx, token string, expires time.Time) {
	c.Cookie(&fiber.Cookie{
		Name: sessionCookie, Value: token, Path: "/", Expires: expires, HTTPOnly: true, SameSite: fiber.CookieSameSiteLaxMode,
		// The browser's own word on the scheme holds behind any proxy.
		Secure: c.Protocol() == "https" || strings.HasPrefix(c.Get(fiber.HeaderOrigin), "https:"),
	})
}
