//go:build linux

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
)

// section is a part of a topology file.
type section = map[string]any

// guestNames are the directories that each language has under guests/.
var guestNames = []string{"split", "count", "views", "relay", "total", "paced"}

func moduleName(lang, guest string) string { return lang + "-" + guest + ".wasm" }

// step is a bolt that reads the one before it.
type step struct {
	name string
	// guest is empty for the window built-in.
	guest   string
	groupBy string
	// wide steps have the job's parallelism.
	wide bool
}

var steps = map[string][]step{
	shapeWords:  {{name: "split", guest: "split", wide: true}, {name: "count", guest: "count", groupBy: "word", wide: true}},
	shapeHops:   {{name: "hop1", guest: "relay"}, {name: "hop2", guest: "relay"}, {name: "hop3", guest: "total"}},
	shapeEvents: {{name: "views", guest: "views", wide: true}, {name: "window", groupBy: "page", wide: true}, {name: "clock", guest: "relay"}},
}

func (s *shamal) module(guest string) string {
	return filepath.Join(s.modules, moduleName(s.lang, guest))
}

func (s *shamal) writeTopology(path string, j job) error {
	bolts, from := section{}, "lines"
	var printed []section
	for _, st := range steps[j.Shape] {
		in := section{"from": from}
		if st.groupBy != "" {
			in["grouping"], in["fields"] = "fields", []string{st.groupBy}
		}
		bolt := section{"inputs": []section{in}}
		if st.guest == "" {
			bolt["uses"], bolt["config"] = "window", section{"size": windowSize.String(), "by": []string{st.groupBy}, "aggregate": section{"count": "count"}}
		} else {
			bolt["module"] = s.module(st.guest)
			printed = append(printed, section{"from": st.name, "stream": "span"})
		}
		if st.wide {
			bolt["parallelism"] = j.Settings["parallelism"]
		}
		bolts[st.name], from = bolt, st.name
	}
	spout := section{"uses": "file", "config": section{"path": j.Input}}
	if j.Shape == shapeEvents {
		spout["config"], spout["time"] = section{"path": j.Input, "format": "jsonl"}, section{"field": "at", "unit": "ms", "lag": "1s"}
	}
	if j.Rate > 0 {
		lines, err := readLines(j.Input)
		if err != nil {
			return err
		}
		spout = section{"module": s.module("paced"), "config": section{"lines": lines, "rate": j.Rate, "messages": j.Messages, "lead": j.Lead}}
		printed = append(printed, section{"from": "lines", "stream": "span"})
	}
	bolts["stdout"] = section{"uses": "stdout", "inputs": slices.Insert(printed, 0, section{"from": from})}
	return writeJSON(path, section{
		"name": "bench", "workers": j.Workers, "ackers": j.Settings["ackers"], "spouts": section{"lines": spout}, "bolts": bolts,
	})
}

func writeJSON(path string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
