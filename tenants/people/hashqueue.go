package people

import (
	"errors"
	"sync"

	"github.com/google/uuid"
)

// The places in the queue.
const (
	maxStrangers = 16
	maxKnown     = 64
	maxPerTenant = 16
	maxPerPerson = 2
)

// ErrBusy refuses work for which too many are waiting already.
var ErrBusy = errors.New("too many people are signing in")

// hashQueue runs one password hash at a time, so that sign-ins cannot take the memory or the cores that streams need.
// Strangers have few places in it, and compete for the hasher one at a time. So however many
// come, someone who is known, by a device, a session or a link, finds a place and waits behind one at most.
type hashQueue struct {
	hasher, firstStranger sync.Mutex

	mu sync.Mutex
	// taken counts places by the keys of [claimant.shares].
	taken map[any]int
}

func newHashQueue() *hashQueue { return &hashQueue{taken: map[any]int{}} }

// claimant is who wants a place. id is a person's or an invitation's.
type claimant struct {
	tenantID int64
	id       uuid.UUID
}

// stranger stands for everyone who has proved nothing yet.
var stranger claimant

// shares gives the most places that each group which the claimant is in may have.
func (c claimant) shares() map[any]int {
	if c == stranger {
		return map[any]int{"strangers": maxStrangers}
	}
	return map[any]int{"known": maxKnown, c.tenantID: maxPerTenant, c.id: maxPerPerson}
}

// place is the right to hash, until it is left.
type place struct {
	queue *hashQueue
	who   claimant
}

// join fails at once with [ErrBusy] if there is no place.
func (q *hashQueue) join(who claimant) (place, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	shares := who.shares()
	for group, most := range shares {
		if q.taken[group] == most {
			return place{}, ErrBusy
		}
	}
	for group := range shares {
		q.taken[group]++
	}
	return place{q, who}, nil
}

func (p place) leave() {
	q := p.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	for group := range p.who.shares() {
		if q.taken[group]--; q.taken[group] == 0 {
			delete(q.taken, group)
		}
	}
}

// inTurn waits for the hasher. Never call it inside a transaction, which would hold a connection meanwhile.
func (p place) inTurn(hash func()) {
	if p.who == stranger {
		p.queue.firstStranger.Lock()
		defer p.queue.firstStranger.Unlock()
	}
	p.queue.hasher.Lock()
	defer p.queue.hasher.Unlock()
	hash()
}
