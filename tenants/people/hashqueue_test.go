package people

import (
	"errors"
	"testing"

	"github.com/google/uuid"
)

func TestNobodyCanTakeEveryPlaceInTheHashQueue(t *testing.T) {
	q := newHashQueue()
	var taken []place
	fill := func(who func() uuid.UUID, want int) {
		t.Helper()
		for got := 0; ; got++ {
			p, err := q.join(who())
			if errors.Is(err, ErrBusy) && got == want {
				return
			} else if err != nil || got == want {
				t.Fatalf("after %d places got %v, want to be turned away after %d", got, err, want)
			}
			taken = append(taken, p)
		}
	}
	greedy := uuid.New()
	for range 2 {
		fill(func() uuid.UUID { return stranger }, maxStrangers)
		fill(func() uuid.UUID { return greedy }, maxKnownForOne)
		fill(uuid.New, maxKnown-maxKnownForOne)
		for _, p := range taken {
			p.leave()
		}
		if taken = nil; len(q.waiting) > 0 {
			t.Errorf("the empty queue remembers %v", q.waiting)
		}
	}
}
