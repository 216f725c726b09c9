package api

import (
	"net"
	"sync"
)

const maxRegulars = 16_384

// regulars are the connections that may stay open between requests, by the tenant that first authenticated on each.
// The bound keeps one tenant's idle connections from taking all of a node's files.
type regulars struct {
	mu       sync.Mutex
	tenants  map[net.Conn]int64
	byTenant map[int64]int
}

func (r *regulars) add(conn net.Conn, tenantID int64) (fits bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tenants == nil {
		r.tenants, r.byTenant = map[net.Conn]int64{}, map[int64]int{}
	}
	if r.byTenant[tenantID] == maxRegulars {
		return false
	}
	r.tenants[conn] = tenantID
	r.byTenant[tenantID]++
	return true
}

func (r *regulars) remove(conn net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if tenantID, found := r.tenants[conn]; found {
		delete(r.tenants, conn)
		if r.byTenant[tenantID]--; r.byTenant[tenantID] == 0 {
			delete(r.byTenant, tenantID)
		}
	}
}
