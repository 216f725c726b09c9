package api

import (
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"sluice/tenants"
)

var (
	// A call is any request but one to a model, which the ledger limits.
	callPace = pace{caller: 200, tenant: 1000, burst: 10}
	// A change is a call that adds to the audit log, which is never pruned.
	changePace = pace{caller: 1, tenant: 10, burst: 1000}

	errCalls   = tooManyRequests(sourceTenant, "There are too many calls to this API. Try again in a moment.", time.Second).because("calls_per_second")
	errChanges = tooManyRequests(sourceTenant, "There have been too many changes. Try again in a moment.", time.Second).because("changes_per_second")
)

// asCaller is [Server.asKeyHolder] for a route of /v1 that reaches no model.
func (s *Server) asCaller(handle func(*fiber.Ctx, *tenants.Principal) error) fiber.Handler {
	return s.asKeyHolder(func(c *fiber.Ctx, principal *tenants.Principal) error {
		return s.call(c, principal, func(c *fiber.Ctx) error { return handle(c, principal) })
	})
}

// call takes a call from its caller's rates, and counts the memory that it holds against its tenant until its answer has been sent.
func (s *Server) call(c *fiber.Ctx, caller *tenants.Principal, handle fiber.Handler) error {
	if !isBusyByDesign(caller) && !s.calls.allow(callPace, caller.Tenant.ID, caller.Caller.Holder(), time.Now()) {
		return errCalls
	}
	held := &upload{uploads: &s.uploads, tenant: caller.Tenant.ID}
	c.Locals(held, held) // fasthttp closes what a request holds once the response is out, or the connection has failed
	body := c.Request().Header.ContentLength()
	if body == chunkedLength || body > maxMessageBodyBytes {
		body = maxMessageBodyBytes // a larger one is refused, stored as it comes, or counted as it is read
	}
	if err := held.hold(body); err != nil {
		return err
	}
	// What a call has changed must be reported, so only a read can be refused for the size of its answer.
	if err := handle(c); err != nil || !fiber.IsMethodSafe(c.Method()) || c.Response().IsBodyStream() {
		return err
	}
	if err := held.hold(len(c.Response().Body())); err != nil {
		c.Response().ResetBody()
		c.Set(fiber.HeaderCacheControl, "no-store")
		_ = held.Close()
		return err
	}
	return nil
}

// isBusyByDesign is for a caller whose limits allow more requests than it could make calls. Its conversations need the calls.
func isBusyByDesign(caller *tenants.Principal) bool {
	perMinute := caller.Limits.RequestsPerMinute
	return perMinute == nil || *perMinute > 60*int64(callPace.caller)
}

// isChange leaves out changing a password and signing out, so that whoever has stolen a session cannot hold those off.
func isChange(method, path string) bool {
	return !fiber.IsMethodSafe(method) && (strings.HasPrefix(path, "/admin/") || path == "/account")
}
