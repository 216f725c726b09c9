package api

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/gofiber/fiber/v2"

	"sluice/tenants"
)

func TestATenantsConnectionsPastItsShareCloseAfterTheirAnswer(t *testing.T) {
	s := &Server{Config: Config{WriteTimeout: time.Minute}, app: fiber.New(), connections: context.Background()}
	s.app.Get("/:tenant", func(c *fiber.Ctx) error {
		id, err := c.ParamsInt("tenant")
		s.noteAuthenticated(c, &tenants.Principal{Tenant: tenants.Tenant{ID: int64(id)}})
		return err
	})
	s.app.Handler() // which builds the routes
	// visit makes two requests if it may, and returns once the server has let go of the connection.
	visit := func(tenant int) (kept bool) {
		client, accepted := net.Pipe()
		served := make(chan struct{})
		s.strangers.add(accepted)
		go func() {
			defer close(served)
			s.serveConn(&callerConn{Conn: accepted, accepted: accepted, server: s, forget: func() bool { return true }})
		}()
		defer func() { <-served }()
		defer client.Close()
		for range 2 {
			fmt.Fprintf(client, "GET /%d HTTP/1.1\r\nHost: x\r\n\r\n", tenant)
			answer, err := http.ReadResponse(bufio.NewReader(client), nil)
			if err != nil || answer.StatusCode != http.StatusOK {
				t.Fatal(answer, err)
			}
			if answer.Body.Close(); answer.Close {
				return false
			}
		}
		return true
	}
	for range maxRegulars - 1 {
		s.regulars.add(&countedConn{}, 1)
	}
	if first, again := visit(1), visit(1); !first || !again {
		t.Error("the last place was not given, or not given back")
	}
	s.regulars.add(&countedConn{}, 1)
	if full, other := visit(1), visit(2); full || !other {
		t.Errorf("kept for the full tenant: %t, and for another: %t", full, other)
	}
}
