package tally

import (
	"maps"
	"testing"
	"time"
)

func TestAWindowSumsItsLengthAndThenForgets(t *testing.T) {
	var tally Tally[string]
	window, start := Window[string]{Length: time.Minute}, time.Now()
	advance := func(after time.Duration, want map[string]Sum) {
		t.Helper()
		window.Advance(start.Add(after), tally.Take())
		if got := maps.Collect(window.All()); !maps.Equal(got, want) {
			t.Errorf("after %s: got %v, want %v", after, got, want)
		}
	}
	tally.Add("a", 10)
	tally.Add("a", 20)
	tally.Add("b", 1)
	advance(0, map[string]Sum{"a": {Count{2, 30}, start}, "b": {Count{1, 1}, start}})
	tally.Add("a", 5)
	later := start.Add(59 * time.Second)
	advance(59*time.Second, map[string]Sum{"a": {Count{3, 35}, later}, "b": {Count{1, 1}, start}})
	advance(time.Minute, map[string]Sum{"a": {Count{1, 5}, later}})
	advance(time.Hour, nil)
}
