package shamal

import (
	"errors"
	"slices"
	"strconv"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
	"github.com/shamal-stream/shamal/guest-sdk/go/internal/msgpack"
)

// Component is a [Bolt], a [RichBolt] or a [Spout].
type Component interface {
	bind(*Task) role
}

// Stream declares a named output.
type Stream struct {
	Name string
	// Fields is optional, and lets `shamal validate` check groupings.
	Fields []string
}

// registered is the module's component.
var registered Component

// Register makes c the module's component. Call it once, from init.
func Register(c Component) {
	if registered != nil {
		panic("shamal.Register was called twice, and a module has one component")
	}
	registered = c
}

// role is a component joined to its task.
type role struct {
	kind string
	// missing names a required function that the component lacks.
	missing     string
	fields      []string
	streams     []Stream
	stateful    bool
	open, close func(*Task) error
	// serve answers the calls that are particular to the kind.
	serve func(call, size int32) (int32, error)
}

const defaultStream = "default"

// declare lists a component's streams, in the order that records number them.
func declare(fields []string, named []Stream) ([]Stream, error) {
	streams := named
	if fields != nil || len(named) == 0 {
		streams = append([]Stream{{Name: defaultStream, Fields: fields}}, named...)
	}
	if len(streams) > abi.MaxStreams {
		return nil, errors.New(strconv.Itoa(len(streams)) + " streams are declared, and the limit is " + strconv.Itoa(abi.MaxStreams))
	}
	for i, stream := range streams {
		if stream.Name == "" {
			return nil, errors.New("a stream is declared without a Name")
		}
		if slices.ContainsFunc(streams[:i], func(s Stream) bool { return s.Name == stream.Name }) {
			return nil, errors.New("stream " + quote(stream.Name) + " is declared twice")
		}
	}
	return streams, nil
}

func appendDescription(b []byte, kind string, stateful bool, streams []Stream) []byte {
	if stateful {
		b = msgpack.AppendBool(msgpack.AppendString(msgpack.AppendMap(b, 3), "state"), true)
	} else {
		b = msgpack.AppendMap(b, 2)
	}
	b = msgpack.AppendString(msgpack.AppendString(b, "kind"), kind)
	b = msgpack.AppendArray(msgpack.AppendString(b, "streams"), len(streams))
	for _, stream := range streams {
		if len(stream.Fields) == 0 {
			b = appendMap(b, []Field{String("name", stream.Name)})
			continue
		}
		names := make([]Field, len(stream.Fields))
		for i, name := range stream.Fields {
			names[i] = String("", name)
		}
		b = appendMap(b, []Field{String("name", stream.Name), Array("fields", names...)})
	}
	return b
}

// quote spares guests the tables of strconv.Quote. The host escapes what it shows.
func quote(s string) string { return `"` + s + `"` }
