// Package tally counts events on a request's path, and sums them over a sliding window off it.
package tally

import "sync"

// Count is how many events there were, and the tokens that they came to.
type Count struct{ Events, Tokens int }

// Tally counts events since they were last taken. The zero value is ready.
type Tally[K comparable] struct {
	mu     sync.Mutex
	counts map[K]Count
}

// Add counts one event.
func (t *Tally[K]) Add(key K, tokens int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[K]Count{}
	}
	count := t.counts[key]
	t.counts[key] = Count{count.Events + 1, count.Tokens + tokens}
}

// Take returns the counts, and starts again.
func (t *Tally[K]) Take() map[K]Count {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := t.counts
	t.counts = nil
	return counts
}
