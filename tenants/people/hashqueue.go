package people

import (
	"errors"
	"sync"

	"github.com/google/uuid"
)

const (
	maxStrangers   = 16
	maxKnown       = 64
	maxKnownForOne = 2
)

// ErrBusy refuses work for which too many are waiting already.
var ErrBusy = errors.New("too many people are signing in")

// hashQueue runs one password hash at a time, so that sign-ins cannot take the memory or the cores that streams need.
// Strangers have few places in it, and compete for the hasher one at a time. So however many
// come, someone who is known, by a device, a session or a link, finds a place and waits behind one at most.
type hashQueue struct {
	hasher, firstStranger sync.Mutex

	mu      sync.Mutex
	waiting map[uuid.UUID]int
	known   int
}

// stranger stands for everyone who has proved nothing yet.
var stranger = uuid.Nil

func newHashQueue() *hashQueue { return &hashQueue{waiting: map[uuid.UUID]int{}} }

// place is the right to hash, until it is left.
type place struct {
	queue *hashQueue
	who   uuid.UUID
}

// join fails at once with [ErrBusy] if there is no place.
func (q *hashQueue) join(who uuid.UUID) (place, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if who == stranger && q.waiting[who] == maxStrangers || who != stranger && (q.waiting[who] == maxKnownForOne || q.known == maxKnown) {
		return place{}, ErrBusy
	}
	q.countLocked(who, 1)
	return place{q, who}, nil
}

func (p place) leave() {
	p.queue.mu.Lock()
	defer p.queue.mu.Unlock()
	p.queue.countLocked(p.who, -1)
}

func (q *hashQueue) countLocked(who uuid.UUID, change int) {
	if who != stranger {
		q.known += change
	}
	if q.waiting[who] += change; q.waiting[who] == 0 {
		delete(q.waiting, who)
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
