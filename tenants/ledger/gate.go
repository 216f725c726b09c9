package ledger

import "time"

const (
	// maxOffer is the most that one gate lets into one group.
	maxOffer = 256
	// blockedOffer is one request to take a freed slot, and one to learn that the rest must wait again.
	blockedOffer = 2
	// retryLineEvery keeps a gate's turn among nodes, and notices changed limits.
	retryLineEvery = 250 * time.Millisecond
)

// gate is what a node last heard from the limits of a tenant, or of one key or person. It decides when
// the requests behind it go to Postgres again, and how many of them.
type gate struct {
	blocked   *verdict // why the front is waiting; nil while requests go straight in
	blockedAt time.Time
	nudged    bool // something was freed since the front last asked
	offer     int
}

func (g *gate) open() { g.blocked, g.offer = nil, maxOffer }

func (g *gate) block(v *verdict, now time.Time) {
	g.blocked, g.blockedAt, g.offer = v, now, blockedOffer
}

// widen records that all who were offered got an answer. It asks again at once, for twice as many of those waiting.
func (g *gate) widen(waiting int) {
	g.nudged, g.offer = true, min(2*g.offer, maxOffer)
	if g.offer >= waiting {
		g.blocked = nil
	}
}

// nudge makes room in the next offer for one more, since a request has ended.
func (g *gate) nudge() {
	if g.blocked != nil {
		g.offer = min(g.offer+1, maxOffer)
	}
	g.nudged = true
}

// dueAt is when the front should next go to Postgres.
func (g *gate) dueAt() time.Time {
	switch {
	case g.blocked == nil || g.nudged:
		return time.Time{}
	case g.blocked.WaitNS > 0:
		return g.blockedAt.Add(min(time.Duration(g.blocked.WaitNS), retryLineEvery))
	default:
		return g.blockedAt.Add(retryLineEvery)
	}
}

// expectedWait is the least that a request at this place behind a blocked gate will wait.
func (g *gate) expectedWait(place int, now time.Time) time.Duration {
	wait := time.Duration(g.blocked.WaitNS) - now.Sub(g.blockedAt)
	switch g.blocked.Reason {
	case "requests_per_minute":
		wait += time.Duration(place) * time.Minute / time.Duration(g.blocked.LimitValue)
	case "tokens_per_minute":
		// The front's wait says nothing about a smaller request that goes ahead of it.
		if place == 0 {
			return 0
		}
	default:
		return 0
	}
	return max(wait, 0)
}

// tooLate reports whether w, at this place, cannot pass a blocked gate in time.
func (g *gate) tooLate(w *waiter, place int, now time.Time) bool {
	return g.expectedWait(place, now) >= w.deadline.Sub(now)
}

func (g *gate) refusal(w *waiter, place int, now time.Time) *Refusal {
	return g.blocked.refusal(w.admission.Caller, g.expectedWait(place, now))
}
