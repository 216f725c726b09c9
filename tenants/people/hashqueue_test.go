package people

import (
	"errors"
	"testing"

	"github.com/google/uuid"
)

func TestNobodyCanTakeEveryPlaceInTheHashQueue(t *testing.T) {
	q := newHashQueue()
	var taken []place
	fill := func(who func(n int) claimant, want int) {
		t.Helper()
		for got := 0; ; got++ {
			p, err := q.join(who(got))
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
		fill(func(int) claimant { return stranger }, maxStrangers)
		fill(func(int) claimant { return claimant{1, greedy} }, maxPerPerson)
		fill(func(int) claimant { return claimant{1, uuid.New()} }, maxPerTenant-maxPerPerson)
		fill(func(n int) claimant { return claimant{int64(2 + n), uuid.New()} }, maxKnown-maxPerTenant)
		for _, p := range taken {
			p.leave()
		}
		if taken = nil; len(q.taken) > 0 {
			t.Errorf("the empty queue remembers %v", q.taken)
		}
	}
}
