// Stdio is a bolt with no SDK: a plain WASI program that answers each line of
// JSON with another. It adds one to n, and "stdio" to via.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"math"
	"os"
)

type visit struct {
	N    int64    `json:"n"`
	Text string   `json:"text"`
	Via  []string `json:"via"`
}

func answer(line []byte) any {
	var v visit
	if err := json.Unmarshal(line, &v); err != nil {
		return map[string]string{"reject": err.Error()}
	}
	if v.N == math.MaxInt64 {
		return map[string]string{"reject": "n is too large to add one to"}
	}
	return []visit{{v.N + 1, v.Text, append(v.Via, "stdio")}}
}

func main() {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var line json.RawMessage
		err := in.Decode(&line)
		if errors.Is(err, io.EOF) {
			return
		}
		if err == nil {
			err = out.Encode(answer(line))
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
