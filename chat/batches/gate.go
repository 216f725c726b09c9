package batches

import "context"

// gate lets in as many at a time as its capacity, in the order that they came.
type gate chan struct{}

// enter holds a place if it reports true, which it does not once ctx has ended.
func (g gate) enter(ctx context.Context) bool {
	select {
	case g <- struct{}{}:
		if ctx.Err() == nil {
			return true
		}
		g.leave()
	case <-ctx.Done():
	}
	return false
}

func (g gate) leave() { <-g }
