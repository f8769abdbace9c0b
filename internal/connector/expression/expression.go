// Package expression has the filter and map bolts, which evaluate expressions for
// each tuple. They run outside the sandbox, so all that they do is metered.
package expression

import (
	"context"
	"fmt"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// BuiltIns are those of this package.
var BuiltIns = []setting.BuiltIn{
	{Name: "filter", Kind: component.KindBolt, Define: defineFilter, Settings: []setting.Setting{
		{Name: "where", Type: setting.Text, Required: true, Help: "The condition that a tuple must meet to be passed on"},
	}},
	{Name: "map", Kind: component.KindBolt, Define: defineMap, Settings: []setting.Setting{
		{Name: "fields", Type: setting.TextMap, Help: "The fields to set, each with its expression"},
		{Name: "drop", Type: setting.TextList, Help: "Fields of the input to leave out"},
		{Name: "drop_all", Type: setting.Bool, Default: false, Help: "Leave out all the input's fields, and emit only `fields`"},
	}},
}

// step gives the tuple to emit for the evaluation's input, or nil for none.
type step func(e *evaluation) ([]byte, error)

func defineFilter(config *setting.Config) (component.Definition, error) {
	c := newCompiler()
	where, err := c.compileSetting(config, config.Text("where"), "where")
	if err != nil {
		return component.Definition{}, err
	}
	return c.definition(nil, func(e *evaluation) ([]byte, error) {
		value, err := e.run(where)
		if err != nil {
			return nil, err
		}
		if passes, err := truth(value); err != nil {
			return nil, fmt.Errorf("where: %w", err)
		} else if !passes {
			return nil, nil
		}
		return e.input, nil
	}), nil
}

// compileSetting reports a fault at the line of the config that keys lead to.
func (c *compiler) compileSetting(config *setting.Config, text string, keys ...string) (*program, error) {
	label := keys[0]
	if len(keys) > 1 {
		label = fmt.Sprintf("field %.80q", keys[1])
	}
	p, err := c.compile(label, text)
	if err == nil {
		return p, nil
	}
	at := append(config.Component.Path("config"), keys...)
	err = config.Topology.ErrorAt(at, "%s: %s: %s", config.Component.Label(), label, describe(err))
	if topology.HasSecret(text) { // it is being validated, and may be right once the secret is in place
		c.unresolved = err
		return &program{copies: noField}, nil
	}
	return nil, err
}

func (c *compiler) definition(fields []string, apply step) component.Definition {
	slots, unresolved := c.slots, c.unresolved
	return component.Definition{
		Description: component.Description{Kind: component.KindBolt, Streams: []component.Stream{{Name: component.DefaultStream, Fields: fields}}},
		OpenBolt: func(ctx context.Context, task component.Task) (component.Bolt, error) {
			if unresolved != nil {
				return nil, component.Fatal(unresolved)
			}
			b := &bolt{ctx: ctx, apply: apply}
			b.evaluation = evaluation{slots: slots, fields: make([]field, len(slots)), maxSize: task.MaxTupleSize}
			if task.MaxTupleSize == 0 {
				b.evaluation.maxSize = tuple.MaxSize
			}
			return b, nil
		},
	}
}

// bolt anchors each result to its input, and acks that.
type bolt struct {
	component.Stateless
	ctx        context.Context
	apply      step
	evaluation evaluation
	anchor     [1]component.ID
}

func (b *bolt) Execute(in *component.Input, out component.Output) error {
	e := &b.evaluation
	defer e.release()
	for i := range in.Len() {
		if err := b.ctx.Err(); err != nil {
			return err
		}
		e.begin(in.Tuple(i))
		b.anchor[0] = in.ID(i)
		result, err := b.apply(e)
		if err != nil {
			out.Fail(in.ID(i), component.Reject, err.Error())
			continue
		}
		if result != nil {
			if err := out.Emit(0, component.AnyTask, b.anchor[:], result); err != nil {
				return err
			}
		}
		out.Ack(in.ID(i))
	}
	return nil
}
