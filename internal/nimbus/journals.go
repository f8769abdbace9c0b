package nimbus

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

// Stretch is exported so that huma can see into the structs that embed it.
type Stretch struct {
	From time.Time `query:"from" doc:"Default: the tenant's start"`
	To   time.Time `query:"to" doc:"Default: now"`
}

type auditQuery struct {
	Stretch
	After string `query:"after" pattern:"^[0-9]{8}T[0-9.]{16}Z-[A-Z2-7]{8}$" doc:"The next of the page before"`
	Limit int    `query:"limit" minimum:"1" maximum:"10000" default:"1000"`
}

// clockSlack is how far another machine's clock may be ahead, for a stretch that ends now.
const clockSlack = time.Minute

const concurrentTallies = 8

func (s *server) journalRoutes() {
	usage := needing(api.Admin, "get-usage", "Show what a tenant has used; for the operator, every tenant unless one is named")
	audit := needing(api.Admin, "get-audit-log", "List the changes that were made")
	usage.Metadata, audit.Metadata = map[string]any{outlastsTenant: true}, map[string]any{outlastsTenant: true}
	route(s, "GET /usage", usage, s.getUsage)
	route(s, "GET /audit", audit, s.getAudit)
}

func (q *Stretch) check() error {
	if !q.To.IsZero() && q.To.Before(q.From) || q.To.UTC().Year() > 9000 || q.From.UTC().Year() > 9000 {
		return api.Errorf(api.BadRequest, "from is %s and to is %s; give the earlier time first, and none after the year 9000",
			q.From.Format(time.RFC3339), q.To.Format(time.RFC3339))
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (s *server) getAudit(ctx context.Context, tenant string, in *auditQuery) (*reply[api.Audit], error) {
	if err := in.check(); err != nil {
		return nil, err
	}
	entries, err := s.Store.Audit(ctx, tenant, later(in.From, callerOf(ctx).since), cmp.Or(in.To, time.Now().Add(clockSlack)), in.After, in.Limit+1)
	page := api.Audit{Entries: entries}
	if len(entries) > in.Limit {
		page = api.Audit{Entries: entries[:in.Limit], Next: entries[in.Limit-1].ID}
	}
	return &reply[api.Audit]{page}, err
}

func (s *server) getUsage(ctx context.Context, tenant string, in *Stretch) (*reply[api.Usages], error) {
	if err := in.check(); err != nil {
		return nil, err
	}
	who := callerOf(ctx)
	if who.Operator && !who.named {
		tenant = ""
	}
	usages, err := s.billed(ctx, tenant)
	if err == nil {
		err = s.flushMeters(ctx, tenant)
	}
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentTallies)
	for i := range usages {
		u := &usages[i]
		start, earlier := u.From.Truncate(cluster.UsagePeriod), u.Consumption
		u.From = later(cmp.Or(in.From, u.From), time.Time{}).UTC().Truncate(cluster.UsagePeriod)
		u.To = cmp.Or(in.To, time.Now()).UTC().Add(cluster.UsagePeriod - 1).Truncate(cluster.UsagePeriod)
		group.Go(func() (err error) {
			from := later(u.From, who.since.Truncate(cluster.UsagePeriod))
			u.Consumption, err = s.Store.Usage(ctx, u.Tenant, from, u.To)
			// An operator who gives a start asks about the name, whoever had it.
			if from.Equal(start) && from.Before(u.To) && (!who.Operator || in.From.IsZero()) {
				u.Subtract(earlier)
			}
			return err
		})
	}
	return &reply[api.Usages]{api.Usages{Usage: usages}}, group.Wait()
}

// billed has an entry for one tenant, or with "" for each, from its start if it still exists,
// with what an earlier one of its name used in that period.
func (s *server) billed(ctx context.Context, name string) ([]api.Usage, error) {
	if name != "" {
		t, err := s.Store.Tenant(ctx, name)
		t = cmp.Or(t, &cluster.Tenant{})
		return []api.Usage{{Tenant: name, From: t.Created, Consumption: t.Earlier}}, err
	}
	all, err := s.Store.Tenants(ctx)
	usages := []api.Usage{{Tenant: cluster.DefaultTenant}}
	for _, t := range all {
		usages = append(usages, api.Usage{Tenant: t.Name, From: t.Created, Consumption: t.Earlier})
	}
	return usages, err
}

// earlierUsage is what a name has used so far in the period in which a new tenant takes it.
func (s *server) earlierUsage(ctx context.Context, t *cluster.Tenant) (none api.Consumption, err error) {
	start := t.Created.Truncate(cluster.UsagePeriod)
	// A name with no recent change, such as its deletion, has had no recent tenant.
	changes, err := s.Store.Audit(ctx, t.Name, start.Add(-clockSlack), t.Created.Add(clockSlack), "", 1)
	if err != nil || len(changes) == 0 {
		return none, err
	}
	machines, err := s.Store.Machines(ctx)
	if err != nil {
		return none, err
	}
	var names []string
	for _, m := range machines {
		names = append(names, m.Name)
	}
	if err := s.flushMetersOf(ctx, names, t.Name); err != nil {
		return none, err
	}
	return s.Store.Usage(ctx, t.Name, start, start.Add(cluster.UsagePeriod))
}

// flushMeters brings usage up to the present. A machine that cannot be reached stores its own later.
func (s *server) flushMeters(ctx context.Context, tenant string) error {
	topologies, err := s.Store.Topologies(ctx, tenant)
	if err != nil {
		return err
	}
	var names []string
	for _, t := range topologies {
		names = append(names, t.Machines...)
	}
	slices.Sort(names)
	return s.flushMetersOf(ctx, slices.Compact(names), tenant)
}

func (s *server) flushMetersOf(ctx context.Context, machines []string, tenant string) error {
	_, err := s.askEach(ctx, machines, func(m *cluster.Machine) error { return s.asker.FlushUsage(ctx, m, tenant) })
	return cmp.Or(err, s.Meter.Flush(ctx))
}
