package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"sluice/internal/money"
	"sluice/internal/pgtest"
	"sluice/internal/postgres"
	"sluice/migrations"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// books is a migrated database.
type books struct {
	t    *testing.T
	pool *pgxpool.Pool
}

func newBooks(t *testing.T) *books {
	t.Parallel()
	pool, err := postgres.Open(t.Context(), pgtest.URL(t))
	must(t, err)
	t.Cleanup(pool.Close)
	must(t, migrations.Apply(pool.Config().ConnConfig))
	return &books{t, pool}
}

// node opens a ledger whose connections go through wrap, if that is not nil.
func (b *books) node(wrap func(net.Conn) net.Conn) *Ledger {
	config := b.pool.Config()
	if dial := config.ConnConfig.DialFunc; wrap != nil {
		config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return wrap(conn), nil
		}
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	must(b.t, err)
	bus := postgres.NewBus(pool)
	l, err := Open(b.t.Context(), pool, bus, slog.New(slog.DiscardHandler), Config{Patience: time.Minute})
	must(b.t, err)
	var listening sync.WaitGroup
	listening.Go(func() { bus.Run(b.t.Context()) })
	b.t.Cleanup(func() {
		must(b.t, l.Close(context.Background()))
		listening.Wait()
		pool.Close()
	})
	return l
}

// tenant makes a tenant with these limits, given as SQL assignments.
func (b *books) tenant(limits string) (id int64) {
	must(b.t, b.pool.QueryRow(b.t.Context(), `INSERT INTO tenants (slug, name) VALUES (gen_random_uuid(), '') RETURNING id`).Scan(&id))
	b.limit(id, WholeTenant, limits)
	return id
}

// limit replaces a holder's limits with these, given as SQL assignments.
func (b *books) limit(tenant int64, holder uuid.UUID, limits string) {
	must(b.t, pgx.BeginFunc(b.t.Context(), b.pool, func(tx pgx.Tx) error {
		if err := SetAllowances(b.t.Context(), tx, []Allowance{{TenantID: tenant, Holder: holder}}); err != nil || limits == "" {
			return err
		}
		_, err := tx.Exec(b.t.Context(), `UPDATE allowances SET `+limits+` WHERE tenant_id = $1 AND holder = $2`, tenant, holder)
		return err
	}))
}

func (b *books) exec(sql string) {
	_, err := b.pool.Exec(b.t.Context(), sql)
	must(b.t, err)
}

func (b *books) want(query, want string) {
	b.t.Helper()
	var got string
	must(b.t, b.pool.QueryRow(b.t.Context(), `SELECT (`+query+`)::text`).Scan(&got))
	if got != want {
		b.t.Errorf("%s: got %s, want %s", query, got, want)
	}
}

// wantBalanced checks that nothing is held, and that the meters and the rollups equal the requests.
func (b *books) wantBalanced() {
	b.t.Helper()
	b.want(`SELECT count(*) FROM open_requests`, "0")
	b.want(`SELECT count(*) FROM meters m, LATERAL (SELECT count(*) n, coalesce(sum(prompt_tokens + completion_tokens), 0) tokens, coalesce(sum(cost), 0) cost FROM requests WHERE tenant_id = m.tenant_id) r,
		LATERAL (SELECT coalesce(sum(requests), 0) n, coalesce(sum(prompt_tokens + completion_tokens), 0) tokens, coalesce(sum(cost), 0) cost FROM fresh_usage WHERE tenant_id = m.tenant_id) h
		WHERE (open_streams, reserved_tokens, reserved_cost, month_tokens, month_cost, h.n, h.tokens, h.cost) <> (0, 0, 0, r.tokens, r.cost, r.n, r.tokens, r.cost)`, "0")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// request reserves 110 tokens, at a billionth of a dollar each.
func request(tenant int64, maxWait time.Duration) *Admission {
	return &Admission{
		ID: uuid.New(), TenantID: tenant, Model: "m", PromptTokens: 10, Choices: 1, OutputCap: 100, MinOutputCap: 100, ExpectedTokens: 110,
		Priced: true, PromptCost: 10, PromptReserve: 10, OutputRate: 1000, MaxWait: maxWait,
	}
}

func used(output int) Settlement {
	return Settlement{Outcome: Success, ServedModel: "m", PromptTokens: 10, CompletionTokens: output, Cost: money.Amount(10 + output), Sent: true}
}

func awaitWaiting(t *testing.T, l *Ledger, count int) {
	for deadline := time.Now().Add(30 * time.Second); l.Waiting() != count; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d are waiting, want %d", l.Waiting(), count)
		}
	}
}

// flaky loses every third commit: on its way there, or on its way back once Postgres has answered.
type flaky struct {
	net.Conn
	commits    *atomic.Int64
	loseAnswer bool
}

func (f *flaky) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("flaky-model")) {
		switch f.commits.Add(1) % 6 {
		case 0:
			f.Close()
		case 3:
			f.loseAnswer = true
		}
	}
	return f.Conn.Write(p)
}

func (f *flaky) Read(p []byte) (int, error) {
	n, err := f.Conn.Read(p)
	if f.loseAnswer {
		f.Close()
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

func TestACommitWhoseAnswerWasLostAppliesOnce(t *testing.T) {
	b := newBooks(t)
	var commits atomic.Int64
	l := b.node(func(conn net.Conn) net.Conn { return &flaky{Conn: conn, commits: &commits} })
	tenant := b.tenant("concurrent_streams = 1")

	for i := range 12 {
		admission, settlement := request(tenant, 0), used(5)
		admission.Model, settlement.ServedModel = "flaky-model", "flaky-model"
		ticket, err := l.Admit(t.Context(), admission)
		must(t, err)
		l.CountRefusal(tenant, Caller{}, "flaky-model", "weight")
		if ticket.Settle(settlement); i%2 == 0 {
			l.CountRefusal(tenant, Caller{}, "flaky-model", "weight")
		}
		must(t, l.Flush(t.Context()))
	}

	b.want(`SELECT count(*) FROM requests WHERE outcome = 'success'`, "12")
	b.want(`SELECT sum(refused) FROM fresh_usage`, "18")
	b.wantBalanced()
	if commits.Load() < 30 {
		t.Errorf("only %d commits were tried, so few can have been lost", commits.Load())
	}
}

func TestOneBadRowNeverFailsItsGroup(t *testing.T) {
	b := newBooks(t)
	l, tenant := b.node(nil), b.tenant("concurrent_streams = NULL")
	b.exec(`ALTER TABLE open_requests ADD CHECK (requested_model <> 'poison'); ALTER TABLE requests ADD CHECK (completion_tokens <> 13)`)

	var failures atomic.Int64
	var requests sync.WaitGroup
	for i := range 40 {
		requests.Go(func() {
			admission, settlement := request(tenant, 0), used(i)
			admission.Model = map[int]string{7: "poison", 8: "nul\x00 and \xff"}[i]
			settlement.Evidence = map[int][]byte{9: []byte("{not json"), 10: []byte(`{"a":"\u0000"}`)}[i]
			if ticket, err := l.Admit(t.Context(), admission); err != nil {
				failures.Add(1)
			} else {
				ticket.Settle(settlement)
			}
		})
	}
	requests.Wait()
	must(t, l.Flush(t.Context()))

	if failures.Load() != 1 {
		t.Errorf("%d admissions failed", failures.Load())
	}
	b.want(`SELECT (count(*), sum(completion_tokens)) FROM requests`, fmt.Sprintf("(39,%d)", 39*40/2-7-13))
	b.wantBalanced()
}

func TestABudgetIsKeyedByItsPeriod(t *testing.T) {
	b := newBooks(t)
	l, tenant := b.node(nil), b.tenant("daily_tokens = 200, monthly_usd = 300")
	spend := func() string {
		ticket, err := l.Admit(t.Context(), request(tenant, time.Minute))
		if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Kind == Spent && refusal.RetryAfter > 0 {
			return refusal.Limit + " "
		}
		must(t, err)
		ticket.Settle(used(100))
		return "ok "
	}
	story := spend() + spend()
	b.exec(`UPDATE meters SET day = day - 1`)
	story += spend() + spend()
	b.exec(`UPDATE meters SET day = day - 1`)
	story += spend()
	b.exec(`UPDATE meters SET day = day - 1, month = month - 1`)
	if story += spend(); story != "ok daily_tokens ok monthly_usd monthly_usd ok " {
		t.Errorf("got %s", story)
	}
}

func TestAdmissionTakesFromAllLimitsOrNone(t *testing.T) {
	b := newBooks(t)
	l, tenant := b.node(nil), b.tenant("concurrent_streams = 1, requests_per_minute = 2, tokens_per_minute = 220, daily_tokens = 220")
	ticket, err := l.Admit(t.Context(), request(tenant, 0))
	must(t, err)
	for range 5 {
		if _, err := l.Admit(t.Context(), request(tenant, 0)); err == nil || !strings.Contains(err.Error(), "concurrent_streams") {
			t.Fatalf("got %v", err)
		}
	}
	ticket.Settle(used(100))
	_, err = l.Admit(t.Context(), request(tenant, 0))
	must(t, err)
}

func TestALineTakesTurnsBetweenCallers(t *testing.T) {
	b := newBooks(t)
	l, tenant := b.node(nil), b.tenant("concurrent_streams = 1")
	running, err := l.Admit(t.Context(), request(tenant, 0))
	must(t, err)

	const arrivals = "FFFFqqr"
	admitted := make(chan rune, len(arrivals))
	for i, who := range arrivals {
		go func() {
			admission := request(tenant, time.Minute)
			admission.Caller.KeyID[0] = byte(who)
			ticket, err := l.Admit(t.Context(), admission)
			if admitted <- who; err == nil {
				ticket.Settle(used(1))
			}
		}()
		awaitWaiting(t, l, i+1)
	}
	running.Settle(used(1))

	order := ""
	for range arrivals {
		order += string(<-admitted)
	}
	if order != "FqrFqFF" {
		t.Errorf("admitted in the order %s", order)
	}
}

func TestABusyNodeDoesNotStarveAnotherOfATenantsSlots(t *testing.T) {
	b := newBooks(t)
	busy, quiet, tenant := b.node(nil), b.node(nil), b.tenant("concurrent_streams = 1")
	flooding, stop := context.WithCancel(t.Context())
	var flood sync.WaitGroup
	for range 8 {
		flood.Go(func() {
			for flooding.Err() == nil {
				if ticket, err := busy.Admit(flooding, request(tenant, time.Minute)); err == nil {
					ticket.Settle(used(1))
				}
			}
		})
	}
	defer flood.Wait()
	defer stop()
	awaitWaiting(t, busy, 7)

	// The busy node hands each freed slot on within the same commit, so without turns these would never get one.
	for range 5 {
		ticket, err := quiet.Admit(t.Context(), request(tenant, 30*time.Second))
		must(t, err)
		ticket.Settle(used(1))
	}
}

func TestTheBooksBalanceWhateverCallersDo(t *testing.T) {
	b := newBooks(t)
	nodes := []*Ledger{b.node(nil), b.node(nil), b.node(nil)}
	const budget, slots = 9000, 4
	var tenants [3]struct {
		id   int64
		open atomic.Int64
	}
	for i := range tenants {
		tenants[i].id = b.tenant(fmt.Sprintf("concurrent_streams = %d, monthly_usd = %d", slots, budget))
	}

	var callers sync.WaitGroup
	for seed := range uint64(30) {
		callers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 40 {
				tenant := &tenants[random.IntN(len(tenants))]
				// Some callers leave in line, and some while their admission is being committed.
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1<<random.IntN(14))*100*time.Microsecond)
				ticket, err := nodes[random.IntN(len(nodes))].Admit(ctx, request(tenant.id, time.Duration(random.IntN(3))*50*time.Millisecond))
				if cancel(); err != nil {
					continue
				}
				if open := tenant.open.Add(1); open > slots {
					t.Errorf("%d streams are open", open)
				}
				time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
				tenant.open.Add(-1)
				ticket.Settle(used(random.IntN(101)))
			}
		})
	}
	callers.Wait()
	for _, l := range nodes {
		must(t, l.Flush(t.Context()))
	}

	b.wantBalanced()
	b.want(fmt.Sprintf(`SELECT bool_and(month_cost BETWEEN 1 AND %d) FROM meters`, budget), "true")
}
