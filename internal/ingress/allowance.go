package ingress

import "sync"

// allowance counts the bytes that each tenant's requests hold. The zero value is ready.
type allowance struct {
	mu       sync.Mutex
	byTenant map[string]int
	total    int
}

func (a *allowance) take(tenant string, size, tenantLimit, totalLimit int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byTenant[tenant]+size > tenantLimit || a.total+size > totalLimit {
		return false
	}
	if a.byTenant == nil {
		a.byTenant = map[string]int{}
	}
	a.byTenant[tenant] += size
	a.total += size
	return true
}

func (a *allowance) giveBack(tenant string, size int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.total -= size
	if left := a.byTenant[tenant] - size; left > 0 {
		a.byTenant[tenant] = left
	} else {
		delete(a.byTenant, tenant)
	}
}
