package ledger

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"sluice/internal/money"
	"sluice/internal/postgres"
)

// Caller is the key or the person behind a request; the other is uuid.Nil.
type Caller struct {
	KeyID    uuid.UUID
	PersonID uuid.UUID
}

func (c Caller) holder() uuid.UUID { return cmp.Or(c.KeyID, c.PersonID) }

// Admission is what a request asks of the limits of its tenant and its caller.
type Admission struct {
	ID       uuid.UUID
	TenantID int64
	Caller   Caller
	Workflow string
	Model    string

	PromptTokens int
	Choices      int
	// OutputCap is reserved for each choice. A budget may lower it, but not below MinOutputCap.
	OutputCap    int
	MinOutputCap int
	// ExpectedTokens is taken from the per-minute bucket, and corrected at settlement.
	ExpectedTokens int

	// Priced is false for a model with no known price, which a money budget refuses.
	Priced bool
	// PromptCost is charged if the node dies; PromptReserve is the most the prompt can cost.
	PromptCost    money.Amount
	PromptReserve money.Amount
	OutputRate    money.Rate

	// MaxWait is how long the request may stand in line, holding Bytes of memory.
	MaxWait time.Duration
	Bytes   int
}

// Admit takes a stream slot, rate and budget together and opens the request's row, waiting in the
// tenant's line if it must. It fails with a [*Refusal], [postgres.ErrAway] or the cause of ctx,
// and then holds nothing. A Ticket must be settled.
func (l *Ledger) Admit(ctx context.Context, admission *Admission) (*Ticket, error) {
	now := time.Now()
	w := &waiter{admission: admission, arrived: now, deadline: now.Add(admission.MaxWait), done: make(chan struct{})}
	l.enqueue(func() {
		tenantLine := l.lines[admission.TenantID]
		if tenantLine == nil {
			tenantLine = newLine(now)
			l.lines[admission.TenantID] = tenantLine
		}
		tenantLine.join(w, now)
	})

	timer := time.NewTimer(min(max(admission.MaxWait, retryLineEvery), l.config.Patience))
	defer timer.Stop()
	for {
		select {
		case <-w.done:
			return w.ticket, w.err
		case <-ctx.Done():
			l.mu.Lock()
			l.leaveLocked(w, context.Cause(ctx))
			l.mu.Unlock()
		case now := <-timer.C:
			l.expire(w, now)
			timer.Reset(min(max(w.deadline.Sub(now), 10*time.Millisecond), retryLineEvery))
		}
	}
}

// expire ends a wait that has outlasted the line's patience, or the database's.
func (l *Ledger) expire(w *waiter, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	tenantLine := l.lines[w.admission.TenantID]
	switch {
	case w.decided:
	case !l.committing.IsZero() && min(now.Sub(l.committing), now.Sub(w.arrived)) >= l.config.Patience:
		l.leaveLocked(w, postgres.ErrAway)
	case !w.offered && !now.Before(w.deadline):
		if q, g := w.queue, tenantLine.gateOf(w.queue); g.blocked != nil {
			l.leaveLocked(w, g.refusal(w, tenantLine.place(q, len(q.waiters)-1), now))
		}
	}
}

func (l *Ledger) leaveLocked(w *waiter, err error) {
	if !w.decided {
		l.lines[w.admission.TenantID].leave(w, nil, err)
	}
}
