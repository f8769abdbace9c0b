package cases

import (
	"slices"

	"github.com/shamal-stream/shamal/internal/topology"
)

var fileKeys = []topology.Key{{Name: "cases"}}

var caseKeys = []topology.Key{
	{Name: "name"},
	{Name: "component"},
	{Name: "config"},
	{Name: "clock", Default: "2000-01-01T00:00:00Z"},
	{Name: "seed", Type: topology.TypeInteger, Default: "0", Min: "0", Max: "4294967295"},
	{Name: "http"},
	{Name: "initial_state"},
	{Name: "steps"},
}

var stepKeys = []topology.Key{
	{Name: "advance", Type: topology.TypeDuration, Min: "1ns", Max: "87600h"},
	{Name: "input"},
	{Name: "call", Choices: []string{string(callTick), string(callDrain), string(callFinish)}},
	{Name: "take", Type: topology.TypeInteger, Min: "1", Max: "1000000"},
	{Name: "emits"},
	{Name: "receives"},
	{Name: "acks"},
	{Name: "holds"},
	{Name: "state"},
	{Name: "fails"},
	{Name: "dead_letters"},
}

// expectationKeys are those of stepKeys that assert something.
var expectationKeys = []string{"emits", "receives", "acks", "holds", "state", "fails", "dead_letters"}

var failureKeys = []topology.Key{
	{Name: "input"},
	{Name: "component"},
	{Name: "cause", Choices: []string{"error", "reject", "unavailable", "timeout", "lost"}},
	{Name: "reason"},
}

// kind is what a case tests, and so which of stepKeys it may use.
type kind struct {
	label string
	keys  []string
	// example is an expectation to suggest.
	example string
}

var (
	boltKind     = kind{"a bolt", []string{"advance", "input", "call", "emits", "acks", "holds", "state", "fails"}, "emits: []"}
	spoutKind    = kind{"a spout", []string{"advance", "take", "emits", "dead_letters"}, "emits: []"}
	topologyKind = kind{"the whole topology (it has no component)", []string{"advance", "input", "call", "receives", "dead_letters"}, "receives: {BOLT: []}"}
)

func (c *Case) kind() kind {
	switch {
	case c.subject == nil:
		return topologyKind
	case c.subject.Spout:
		return spoutKind
	}
	return boltKind
}

func (k kind) allows(key string) bool { return slices.Contains(k.keys, key) }
