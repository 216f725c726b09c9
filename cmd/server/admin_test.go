package main

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestAnOperatorManagesTenantsAndKeys(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	const name = `Ünï "Co" <b>'); DROP TABLE tenants;--`

	created := s.admin(http.MethodPost, "/tenants", object(`"slug":"acme"`, `"name":`+quote(name), `"limits":{"monthly_usd":19.99,"daily_tokens":1e6}`))
	wantStatus(t, created, http.StatusCreated, "name", name, "limits.monthly_usd", "19.99", "limits.daily_tokens", 1000000,
		"limits.concurrent_streams", 10, "limits.requests_per_minute", 600, "limits.max_queue_wait_ms", 10000, "limits.tokens_per_minute", "")

	changed := s.admin(http.MethodPatch, "/tenants/acme", `{"limits":{"concurrent_streams":null,"daily_tokens":0}}`)
	want(t, changed, "limits.concurrent_streams", "", "limits.daily_tokens", 0, "limits.monthly_usd", "19.99", "name", name)
	wantEqual(t, "the tenant read back", s.admin(http.MethodGet, "/tenants/acme", "").body, changed.body)
	want(t, s.admin(http.MethodGet, "/tenants", ""), "data.#.slug", `["acme"]`)

	key := s.admin(http.MethodPost, "/tenants/acme/keys", `{"name":"ci"}`)
	wantStatus(t, key, http.StatusCreated, "workflow", "default", "on_overflow", "trim")
	var stored string
	must(t, s.node.pool.QueryRow(t.Context(), `SELECT k::text FROM api_keys k`).Scan(&stored))
	listed := s.admin(http.MethodGet, "/tenants/acme/keys", "")
	want(t, listed, "data.0.id", key.get("id").Str)
	wantEqual(t, "the secret is kept or shown again", strings.Contains(stored+listed.body, key.get("secret").Str[10:30]), false)

	for range 2 {
		wantStatus(t, s.admin(http.MethodDelete, "/tenants/acme/keys/"+key.get("id").Str, ""), http.StatusNoContent)
	}
}

func TestABadAdminRequestChangesNothing(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	acme, rival := s.tenant(""), s.tenant("")
	tenant := "/tenants/" + acme.slug
	before := s.admin(http.MethodGet, "/tenants", "").body
	for _, test := range []struct {
		method, path, body string
		status             int
		cause              string
	}{
		{"POST", "/tenants", ``, 400, "empty"},
		{"POST", "/tenants", `{"slug":`, 400, "cannot be read"},
		{"POST", "/tenants", `[]`, 400, "must be a JSON object"},
		{"POST", "/tenants", `{"slug":5}`, 400, "slug must be a string"},
		{"POST", "/tenants", `{"slug":"Not A Slug"}`, 400, "slug must be"},
		{"POST", "/tenants", `{"slug":"new","name":"a\u0000b"}`, 400, "control characters"},
		{"POST", "/tenants", `{"slug":"new","limit":{}}`, 400, `unknown field "limit"`},
		{"POST", "/tenants", `{"slug":"new","limits":{"streams":1}}`, 400, "limits.streams is not a limit"},
		{"POST", "/tenants", `{"slug":"new","limits":{"weight":` + strings.Repeat("[", 50_000) + `}}`, 400, "max depth"},
		{"POST", "/tenants", `{"slug":"` + acme.slug + `"}`, 409, "already has that slug"},
		{"PATCH", tenant, `{"limits":{"daily_tokens":5,"concurrent_streams":-1}}`, 400, "limits.concurrent_streams must be a whole number"},
		{"PATCH", tenant, `{"limits":{"concurrent_streams":"5"}}`, 400, "must be a whole number"},
		{"PATCH", tenant, `{"limits":{"concurrent_streams":1.5}}`, 400, "must be a whole number"},
		{"PATCH", tenant, `{"limits":{"daily_usd":1e30}}`, 400, "must be a number of dollars"},
		{"PATCH", tenant, `{"limits":{"daily_usd":1e999999999}}`, 400, "must be a number of dollars"},
		{"PATCH", tenant, `{"limits":{"daily_usd":"5"}}`, 400, "must be a number of dollars"},
		{"PATCH", tenant, `{"limits":{"allowed_models":"m"}}`, 400, "must be a list"},
		{"PATCH", "/tenants/missing", `{}`, 404, "no tenant"},
		{"GET", "/tenants/%00/usage", ``, 404, "no tenant"},
		{"POST", tenant + "/keys", `{}`, 400, "name must not be empty"},
		{"POST", tenant + "/keys", `{"name":"k","workflow":"nope"}`, 400, `no workflow "nope"`},
		{"POST", tenant + "/keys", `{"name":"k","on_overflow":"drop"}`, 400, "on_overflow must be"},
		{"DELETE", tenant + "/keys/" + rival.keyID, ``, 404, "no key"},
		{"DELETE", tenant + "/keys/nonsense", ``, 404, "Nothing has that id"},
		{"GET", "/requests/req_00000000000000000000000000000000", ``, 404, "No request"},
		{"PATCH", tenant, `{"suspended":"yes"}`, 400, "suspended must be true or false"},
		{"PATCH", tenant, `{"name":"New","plan":"gold"}`, 400, `there is no "gold"`},
		{"POST", tenant + "/overrides", `{"limits":{"weight":2}}`, 400, "expires_at must be a time within the next year"},
		{"POST", tenant + "/overrides", `{"limits":{"weight":2},"expires_at":"2030-01-01"}`, 400, "is not a time with its zone"},
		{"POST", tenant + "/overrides", `{"limits":{},"expires_at":` + in(time.Hour) + `}`, 400, "at least one limit"},
		{"POST", tenant + "/keys", `{"name":"k","limits":{"weight":2}}`, 400, "a whole tenant's share"},
		{"POST", tenant + "/keys", `{"name":"k","expires_at":"2001-01-01T00:00:00Z"}`, 400, "in the future"},
		{"POST", tenant + "/keys/" + acme.keyID + "/rotate", `{}`, 400, "overlap_seconds must say"},
		{"POST", tenant + "/cancel-streams?key=", ``, 400, "key must have a value"},
		{"POST", tenant + "/cancel-streams?key_id=" + acme.keyID, ``, 400, "not a query parameter"},
		{"POST", tenant + "/cancel-streams?key=" + rival.keyID, ``, 404, "no key"},
		{"POST", tenant + "/cancel-streams", `{"key":"` + acme.keyID + `"}`, 400, "takes no body"},
		{"GET", "/audit?limit=many", ``, 400, "limit is repeated, or is not in the form"},
		{"GET", "/audit?tenant=missing", ``, 404, "no tenant"},
		{"DELETE", tenant, ``, 400, "confirm is required"},
		{"DELETE", tenant + "?confirm=" + rival.slug, ``, 400, "confirm must repeat"},
		{"GET", "/requests/nonsense", ``, 404, "No request"},
	} {
		r := s.do(test.method, "/api/v1/admin"+test.path, adminToken, test.body)
		if r.status != test.status || !strings.Contains(r.get("error.message").Str, test.cause) {
			t.Errorf("%s %s %.60s: got %d %s, want a %d that says %q", test.method, test.path, test.body, r.status, r.body, test.status, test.cause)
		}
	}
	wantEqual(t, "the tenants", s.admin(http.MethodGet, "/tenants", "").body, before)
	wantStatus(t, rival.chat(ask("m")), http.StatusOK)
}

func TestOnlyAnOperatorReachesTheAdminRoutes(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	acme := s.tenant("")
	own := "/requests/" + acme.chat(ask("m")).header.Get("X-Request-Id")
	for _, path := range []string{"/tenants", "/tenants/" + acme.slug + "/usage", "/tenants/" + acme.slug + "/keys", own} {
		for _, token := range []string{"", acme.secret, adminToken + "x"} {
			wantStatus(t, s.do(http.MethodGet, "/api/v1/admin"+path, token, ""), http.StatusUnauthorized, "error.reason", "not_an_operator")
		}
	}
	wantStatus(t, s.do(http.MethodPost, "/v1/chat/completions", adminToken, ask("m")), http.StatusUnauthorized)

	tokenless := start(t, setup{beside: s, env: map[string]string{"SLUICE_ADMIN_TOKEN": ""}})
	wantStatus(t, tokenless.do(http.MethodGet, "/api/v1/admin/tenants", "", "", "Authorization", "Bearer "), http.StatusUnauthorized)
}

const password = "correct horse battery"

func (s *site) setUp(token, password string) response {
	return s.do(http.MethodPost, "/api/v1/setup", "", object(`"token":`+quote(token), `"email":"Op@example.com"`, `"password":`+quote(password), `"tenant_name":"Acmé Inc."`), "X-Sluice-Web", "1")
}

func (s *site) newSetupToken() string {
	token, err := s.node.people.NewSetupToken(s.t.Context())
	must(s.t, err)
	return token
}

func cookieOf(r response) string {
	cookie, _, _ := strings.Cut(r.header.Get("Set-Cookie"), ";")
	return cookie
}

func TestTheFirstRunLinkWorksOnce(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	tokens := []string{s.newSetupToken(), s.newSetupToken()}
	want(t, s.do(http.MethodGet, "/api/v1/session", "", ""), "needs_setup", true)
	wantStatus(t, s.setUp("guess", password), http.StatusUnauthorized, "error.reason", "bad_setup_link")
	wantStatus(t, s.setUp(tokens[0], "short"), http.StatusBadRequest, "error.param", "password")

	racing := atOnce(6, func(i int) response { return s.setUp(tokens[i%2], password) })

	wantEqual(t, "operators created", countStatus(racing, http.StatusCreated), 1)
	wantEqual(t, "links refused", countStatus(racing, http.StatusUnauthorized), 5)
	for _, r := range racing {
		if r.status == http.StatusCreated {
			want(t, r, "tenant.slug", "acme-inc")
			wantStatus(t, caller{site: s, secret: r.get("key.secret").Str}.chat(ask("m")), http.StatusOK)
			want(t, s.do(http.MethodGet, "/api/v1/session", "", "", "Cookie", cookieOf(r)), "session.role", "operator", "needs_setup", false)
			wantEqual(t, "HttpOnly", strings.Contains(r.header.Get("Set-Cookie"), "HttpOnly"), true)
		}
	}
	if _, err := s.node.people.NewSetupToken(t.Context()); err == nil {
		t.Error("a link was made after set-up")
	}
}

func TestAnExpiredFirstRunLinkIsRefused(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	token := s.newSetupToken()
	_, err := s.node.pool.Exec(t.Context(), `UPDATE setup_links SET expires_at = now()`)
	must(t, err)
	wantStatus(t, s.setUp(token, password), http.StatusUnauthorized)
}

func TestAnOperatorSignsInAndOut(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	s.setUp(s.newSetupToken(), password)
	signIn := func(email, password string) response {
		return s.do(http.MethodPost, "/api/v1/session", "", object(`"email":`+quote(email), `"password":`+quote(password)), "X-Sluice-Web", "1", "Origin", "https://chat.example")
	}
	wantEqual(t, "an unknown address and a wrong password", signIn("nobody\x00@example.com", "").get("error.message").Str, signIn("op@example.com", "wrong").get("error.message").Str)

	signedIn := signIn(" OP@example.com", password)
	wantStatus(t, signedIn, http.StatusNoContent)
	wantEqual(t, "Secure behind HTTPS", strings.Contains(signedIn.header.Get("Set-Cookie"), "secure"), true)
	fromPage := []string{"Cookie", cookieOf(signedIn), "X-Sluice-Web", "1"}
	answer := s.do(http.MethodPost, "/api/v1/chat/completions", "", ask("m", streamed), fromPage...)
	wantWholeStream(t, answer, greeting)
	want(t, s.record(answer.header), "key_id", "", "tenant", "acme-inc")
	wantStatus(t, s.do(http.MethodPost, "/api/v1/admin/tenants", "", `{"slug":"new"}`, fromPage...), http.StatusCreated)

	for _, path := range []string{"/api/v1/admin/tenants", "/api/v1/chat/completions", "/api/v1/session"} {
		wantStatus(t, s.do(http.MethodPost, path, "", `{}`, fromPage[:2]...), http.StatusForbidden, "error.reason", "cross_origin")
	}
	wantStatus(t, s.do(http.MethodDelete, "/api/v1/session", "", "", fromPage...), http.StatusNoContent)
	wantStatus(t, s.do(http.MethodGet, "/api/v1/models", "", "", fromPage...), http.StatusUnauthorized, "error.reason", "signed_out")

	guesses := atOnce(12, func(int) response { return signIn("op@example.com", "wrong") })
	wantEqual(t, "guesses checked", countStatus(guesses, http.StatusUnauthorized), 10)
	wantStatus(t, signIn("op@example.com", password), http.StatusTooManyRequests, "error.reason", "sign_in_throttled")
}
