package vet

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/wall"
	"github.com/shamal-stream/shamal/wasmhost"
)

// The child reads a question and its modules, and writes one answer. Its input
// stays open for as long as the answer is wanted.
const (
	kindQuestion = control.KindSpec
	kindAnswer   = control.KindStatus
)

type question struct {
	Settings control.Settings
	Limits   Limits
	Wall     *wall.Wall
	// Topology is nil for a check of one module.
	Topology *topology.Topology
	// Keys names the modules that follow.
	Keys []string
}

type answer struct {
	Outline      wasmhost.Outline
	Descriptions map[string]component.Description
	Refusal      *Refusal
	// Failure is an error that is not the input's fault.
	Failure string
}

func writeQuestion(to io.Writer, q *question, modules map[string][]byte) error {
	writer := control.NewWriter(to)
	err := writer.SendJSON(kindQuestion, q)
	for i := 0; err == nil && i < len(q.Keys); i++ {
		err = writer.Send(control.KindModule, modules[q.Keys[i]])
	}
	return err
}

func readJSON(from *control.Reader, kind control.Kind, into any) error {
	payload, err := from.Expect(kind)
	if err != nil {
		return err
	}
	return json.Unmarshal(payload, into)
}

func readModules(from *control.Reader, keys []string) (map[string][]byte, error) {
	modules := make(map[string][]byte, len(keys))
	for _, key := range keys {
		wasm, err := from.Expect(control.KindModule)
		if err != nil {
			return nil, err
		}
		modules[key] = bytes.Clone(wasm)
	}
	return modules, nil
}
