package ledger

import (
	"context"
	"runtime"
	"time"
)

// maxGroupSettlements keeps the commit that follows an outage from running long.
const maxGroupSettlements = 2048

// group is the work of one commit. A tenant's waiters are next to each other, in line order.
type group struct {
	settlements []pendingSettlement
	waiters     []*waiter
	admissions  []admissionRow
	refusals    []refusalRow
}

func (g *group) size() int { return len(g.settlements) + len(g.waiters) + len(g.refusals) }

// commitGroups is the committer: it gathers what is queued, commits it, and starts over.
func (l *Ledger) commitGroups(ctx context.Context) {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for ctx.Err() == nil {
		// Requests that are ready to run get to join the group first. On an idle node this takes no time.
		runtime.Gosched()
		g, flushes, nextDue := l.gather(time.Now())
		if g.size() > 0 {
			l.commit(ctx, g)
		}
		if ctx.Err() != nil {
			return
		}
		for _, done := range flushes {
			close(done)
		}
		if g.size() > 0 {
			continue
		}
		var due <-chan time.Time
		if !nextDue.IsZero() {
			timer.Reset(time.Until(nextDue))
			due = timer.C
		}
		select {
		case <-l.wake:
		case <-due:
		case <-ctx.Done():
		}
	}
}

// gather takes the next group, and the flushes that it completes. nextDue is when the first
// of the lines that it left out wants to ask again.
func (l *Ledger) gather(now time.Time) (g *group, flushes []chan struct{}, nextDue time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	g = &group{}
	if len(l.settlements) > maxGroupSettlements {
		g.settlements, l.settlements = l.settlements[:maxGroupSettlements], l.settlements[maxGroupSettlements:]
	} else {
		g.settlements, l.settlements = l.settlements, nil
		flushes, l.flushes = l.flushes, nil
	}
	for _, s := range g.settlements {
		if line := l.lines[s.tenantID]; line != nil && line.blocked != nil {
			line.nudged, line.offer = true, min(line.offer+1, maxOffer)
		}
	}
	for tenantID, line := range l.lines {
		switch due := line.dueAt(); {
		case len(line.waiters) == 0:
			delete(l.lines, tenantID)
		case !due.After(now):
			g.waiters = line.front(g.waiters)
		case nextDue.IsZero() || due.Before(nextDue):
			nextDue = due
		}
	}
	g.admissions = make([]admissionRow, len(g.waiters))
	for i, w := range g.waiters {
		g.admissions[i] = w.row(now)
	}
	for key, count := range l.refusals {
		g.refusals = append(g.refusals, refusalRow{
			TenantID: key.tenantID, KeyID: nullable(key.caller.KeyID), PersonID: nullable(key.caller.PersonID), Model: key.model, Reason: key.reason, Refusals: count,
		})
	}
	clear(l.refusals)

	l.committing = time.Time{}
	if g.size() > 0 {
		l.committing = now
	}
	return g, flushes, nextDue
}

// deliver tells a committed group's members what became of them.
func (l *Ledger) deliver(g *group, verdicts []verdict, self *identity) {
	for _, s := range g.settlements {
		close(s.done)
	}
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	var mustWait *verdict
	for i, w := range g.waiters {
		tenantID := w.admission.TenantID
		if waits := l.applyLocked(w, verdicts[i], self, now); waits && mustWait == nil {
			mustWait = &verdicts[i]
		}
		if i+1 < len(g.waiters) && g.waiters[i+1].admission.TenantID == tenantID {
			continue
		}
		if mustWait != nil {
			l.lines[tenantID].block(*mustWait, now)
		} else {
			l.lines[tenantID].unblock()
		}
		mustWait = nil
	}
}

// applyLocked acts on one verdict, and reports whether the waiter stays in line.
func (l *Ledger) applyLocked(w *waiter, v verdict, self *identity, now time.Time) bool {
	a, tenantLine := w.admission, l.lines[w.admission.TenantID]
	w.offered = false
	switch {
	case w.decided && v.Kind == verdictAdmitted:
		// It left while its admission was being committed.
		l.settlements = append(l.settlements, pendingSettlement{
			tenantID: a.TenantID, row: Settlement{Outcome: Cancelled}.row(a.ID), done: make(chan struct{}),
		})
	case w.decided:
	case v.Kind == verdictAdmitted:
		tenantLine.remove(w)
		tenantLine.round = max(tenantLine.round, w.round)
		w.decide(&Ticket{
			BudgetCap: int(v.OutputCap), Buckets: v.buckets(), Lease: self.lease,
			ledger: l, id: a.ID, tenantID: a.TenantID,
		}, nil)
	case v.Kind == string(Busy) && time.Duration(v.WaitNS) < w.deadline.Sub(now):
		return true
	default:
		l.leaveLocked(w, v.refusal(time.Duration(v.WaitNS)))
	}
	return false
}

// fail turns away waiters whose admission could not be committed.
func (l *Ledger) fail(waiters []*waiter, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range waiters {
		l.leaveLocked(w, err)
	}
}
