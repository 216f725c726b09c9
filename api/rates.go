package api

import (
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/time/rate"
)

// pace is how many a second a key or a person may make on one node, and a whole tenant.
type pace struct {
	caller, tenant int
	// burst is how many seconds' worth may come at once, and so how long an unused bucket takes to fill.
	burst int
}

// rates keeps one pace. It has a bucket for each tenant, key and person that has come lately.
type rates struct {
	mu      sync.Mutex
	buckets map[bucketOwner]*rate.Limiter
	sweptAt time.Time
}

// bucketOwner has no caller if it is the whole tenant.
type bucketOwner struct {
	tenant int64
	caller uuid.UUID
}

// allow asks the caller's bucket first, so that one caller's flood cannot empty its tenant's.
func (r *rates) allow(p pace, tenant int64, caller uuid.UUID, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.sweptAt) > time.Duration(p.burst)*time.Second {
		inUse := map[bucketOwner]*rate.Limiter{}
		for owner, bucket := range r.buckets {
			if bucket.TokensAt(now) < float64(bucket.Burst()) {
				inUse[owner] = bucket
			}
		}
		r.buckets, r.sweptAt = inUse, now
	}
	take := func(owner bucketOwner, perSecond int) bool {
		if r.buckets[owner] == nil {
			r.buckets[owner] = rate.NewLimiter(rate.Limit(perSecond), p.burst*perSecond)
		}
		return r.buckets[owner].AllowN(now, 1)
	}
	return take(bucketOwner{tenant, caller}, p.caller) && take(bucketOwner{tenant: tenant}, p.tenant)
}
