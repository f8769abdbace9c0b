package wasmhost

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

const maxStreams = 256

func (d *definition) describe(ctx context.Context) (description component.Description, err error) {
	g, err := d.newABIGuest(ctx, component.Task{})
	if err != nil {
		return description, err
	}
	g.describing = true
	if err = g.start(); err == nil {
		err = g.invoke(callDescribe, nil)
	}
	if err == nil {
		description, err = parseDescription(g.description)
	}
	if err != nil && ctx.Err() == nil {
		err = badModule{fmt.Errorf("the module could not describe itself: %w", err)}
	}
	return description, errors.Join(err, g.release())
}

func parseDescription(body []byte) (d component.Description, err error) {
	if body == nil {
		return d, errors.New("it wrote no description record; does it register a spout or a bolt when it starts?")
	}
	if err := tuple.Check(body); err != nil {
		return d, err
	}
	if d.Kind = component.Kind(textField(body, "kind")); d.Kind != component.KindSpout && d.Kind != component.KindBolt {
		return d, fmt.Errorf("its kind is %.80q, and must be spout or bolt", d.Kind)
	}
	state, _ := tuple.Field(body, "state")
	if d.Stateful = slices.Equal(state, tuple.AppendBool(nil, true)); d.Stateful && d.Kind == component.KindSpout {
		return d, errors.New("only a bolt can keep state; a spout has its cursor")
	}
	streams, err := listField(body, "streams")
	if err != nil {
		return d, err
	}
	if len(streams) > maxStreams {
		return d, fmt.Errorf("it has %d streams, and the limit is %d", len(streams), maxStreams)
	}
	for i, encoded := range streams {
		stream, err := parseStream(encoded)
		if err != nil {
			return d, fmt.Errorf("stream %d: %w", i, err)
		}
		if slices.ContainsFunc(d.Streams, func(s component.Stream) bool { return s.Name == stream.Name }) {
			return d, fmt.Errorf("it declares the stream %.80q twice", stream.Name)
		}
		d.Streams = append(d.Streams, stream)
	}
	return d, nil
}

func parseStream(encoded []byte) (component.Stream, error) {
	stream := component.Stream{Name: textField(encoded, "name")}
	if stream.Name == "" || !utf8.ValidString(stream.Name) {
		return stream, errors.New("it needs a name, in UTF-8")
	}
	fields, err := listField(encoded, "fields")
	for _, field := range fields {
		name, ok := tuple.String(field)
		if !ok {
			return stream, errors.New("its fields must be strings")
		}
		stream.Fields = append(stream.Fields, string(name))
	}
	return stream, err
}

func textField(encoded []byte, name string) string {
	value, _ := tuple.Field(encoded, name)
	text, _ := tuple.String(value)
	return string(text)
}

// listField takes a key that is absent or nil as an empty list.
func listField(encoded []byte, name string) ([][]byte, error) {
	value, ok := tuple.Field(encoded, name)
	if !ok || tuple.IsNil(value) {
		return nil, nil
	}
	if !tuple.IsArray(value) {
		return nil, fmt.Errorf("its %s must be an array", name)
	}
	return slices.Collect(tuple.Items(value)), nil
}

// appendContext appends the payload of open.
func appendContext(dst []byte, task component.Task, config []byte) []byte {
	key := tuple.AppendString[string]
	if len(task.Cursor) > 0 {
		dst = tuple.AppendBytes(key(tuple.AppendMapHeader(dst, 8), "cursor"), task.Cursor)
	} else {
		dst = tuple.AppendMapHeader(dst, 7)
	}
	dst = tuple.AppendString(key(dst, "topology"), task.Topology)
	dst = tuple.AppendString(key(dst, "component"), task.Component)
	dst = tuple.AppendInt(key(dst, "task"), int64(task.Index))
	dst = tuple.AppendInt(key(dst, "tasks"), int64(task.Count))
	dst = append(key(dst, "config"), config...)
	dst = tuple.AppendArrayHeader(key(dst, "inputs"), len(task.Inputs))
	for _, source := range task.Inputs {
		dst = tuple.AppendMapHeader(dst, 2)
		dst = tuple.AppendString(key(dst, "component"), source.Component)
		dst = tuple.AppendString(key(dst, "stream"), source.Stream)
	}
	dst = tuple.AppendMapHeader(key(dst, "direct_tasks"), len(task.DirectTasks))
	for _, stream := range slices.Sorted(maps.Keys(task.DirectTasks)) {
		dst = tuple.AppendInt(key(dst, stream), int64(task.DirectTasks[stream]))
	}
	return dst
}
