package nimbus

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/deadletter"
)

type letterQuery struct {
	TopologyPath
	IDs       []string  `query:"id,explode" maxItems:"1000"`
	Component string    `query:"component" doc:"The one that failed it, or its source"`
	Since     time.Time `query:"since"`
	Until     time.Time `query:"until"`
	After     string    `query:"after" doc:"The next of the page before"`
	Limit     int       `query:"limit" minimum:"1" maximum:"10000" default:"1000"`
}

// maxSelectionBody bounds a filter, which is stored while its replay lasts.
const maxSelectionBody = 64 << 10

func (s *server) deadLetterRoutes() {
	const path = " /topologies/{name}/dead-letters"
	route(s, "GET"+path, huma.Operation{OperationID: "list-dead-letters", Summary: "List dead letters, also of a topology that was killed"}, s.listLetters)
	route(s, "POST"+path+"/replay", huma.Operation{
		OperationID: "replay-dead-letters", Summary: "Send dead letters again, and delete those that succeed", MaxBodyBytes: maxSelectionBody,
	}, s.replayLetters)
	route(s, "POST"+path+"/purge", huma.Operation{OperationID: "purge-dead-letters", Summary: "Delete dead letters", MaxBodyBytes: maxSelectionBody}, s.purgeLetters)
	// An empty name, as from an unset variable, must not widen a purge.
	component := s.api.OpenAPI().Components.Schemas.Map()["Selection"].Properties["component"]
	component.MinLength = new(1)
	component.PrecomputeMessages()
}

func archiveError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, deadletter.ErrBadPage):
		return api.Errorf(api.BadRequest, "after is not the next of an earlier page")
	case errors.Is(err, deadletter.ErrDamaged):
		return api.Errorf(api.Internal, "%v", err)
	}
	return api.Errorf(api.Unavailable, "the blob store is unavailable: %v", err)
}

// archive refuses a name that has neither a topology nor letters, which is likely misspelt.
func (s *server) archive(ctx context.Context, key cluster.Key) (*deadletter.Archive, error) {
	archive := s.Store.DeadLetters(key)
	t, err := s.Store.Topology(ctx, key)
	if err != nil || t.Exists() {
		return archive, err
	}
	first, _, err := archive.Page(ctx, deadletter.Filter{}, "", 1)
	if len(first) > 0 {
		return archive, nil
	} else if err == nil {
		return nil, noTopology(key.Name)
	}
	return nil, archiveError(err)
}

func (s *server) listLetters(ctx context.Context, tenant string, in *letterQuery) (*reply[api.DeadLetters], error) {
	archive, err := s.archive(ctx, in.key(tenant))
	if err != nil {
		return nil, err
	}
	records, next, err := archive.Page(ctx, deadletter.Filter{IDs: in.IDs, Component: in.Component, Since: in.Since, Until: in.Until}, in.After, in.Limit)
	page := api.DeadLetters{DeadLetters: append([]*deadletter.Record{}, records...), Next: next}
	if errors.Is(err, deadletter.ErrDamaged) {
		page.Damaged, err = err.Error(), nil
	}
	return &reply[api.DeadLetters]{page}, archiveError(err)
}

// choose counts the selected letters, or deletes them.
func (s *server) choose(ctx context.Context, key cluster.Key, filter deadletter.Filter, purge bool) (*reply[api.Selected], error) {
	if filter.IDs != nil && len(filter.IDs) == 0 {
		return nil, api.Errorf(api.BadRequest, "ids is empty; leave it out to choose every dead letter")
	}
	text, err := json.Marshal(filter)
	if err != nil { // Go reads some times that it will not write.
		return nil, api.Errorf(api.BadRequest, "since or until has an offset of 24 hours or more; give the time in UTC")
	}
	archive, err := s.archive(ctx, key)
	if err != nil {
		return nil, err
	}
	selected := api.Selected{At: time.Now().UTC()}
	note(ctx, string(text))
	if purge {
		if err := s.Store.Record(ctx); err != nil {
			return nil, err
		}
		selected.Count, err = archive.Purge(ctx, filter)
	} else {
		selected.Count, err = archive.Count(ctx, filter)
	}
	if errors.Is(err, deadletter.ErrDamaged) {
		selected.Damaged, err = err.Error(), nil
	}
	return &reply[api.Selected]{selected}, archiveError(err)
}

func (s *server) purgeLetters(ctx context.Context, tenant string, in *order[api.Selection]) (*reply[api.Selected], error) {
	return s.choose(ctx, in.key(tenant), in.Body.Filter, !in.Body.DryRun)
}

func (s *server) replayLetters(ctx context.Context, tenant string, in *order[api.Selection]) (*reply[api.Selected], error) {
	filter := in.Body.Filter
	chosen, err := s.choose(ctx, in.key(tenant), filter, false)
	if err != nil || in.Body.DryRun || chosen.Body.Count == 0 {
		return chosen, err
	}
	if filter.Until.IsZero() && len(filter.IDs) == 0 { // Letters that keep coming must not keep it going.
		filter.Until = time.Now().UTC()
	}
	change, err := s.change(ctx, in.key(tenant), cluster.ActionReplay, func(e *cluster.Edit, c *cluster.Change) error {
		supersede(e.Topology, c, cluster.ActionReplay)
		e.Replay = &cluster.Replay{ID: c.ID, Filter: filter}
		return nil
	})
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.NotFound {
		err = api.Errorf(api.Conflict, "topology %q was killed; deploy it again, and then replay its dead letters", in.Name)
	}
	chosen.Body.Change = &change.Body
	return chosen, err
}
