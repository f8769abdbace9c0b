// Command guest is the one bolt of the end-to-end tests, since each Go module
// takes seconds to compile. Its `do` setting chooses what it does.
package main

import (
	"encoding/hex"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

type behaviour func(in shamal.Tuple, out *shamal.Output) error

var behaviours = map[string]behaviour{
	"pass": pass, "gate": gate, "leak": leak, "hoard": hoard, "inflate": inflate, "measure": measure,
	"unhex": unhex, "hex": enhex, "say": say, "reject": reject,
}

func init() {
	var chosen behaviour
	bolt := shamal.Bolt{
		Open: func(task *shamal.Task) error {
			if chosen = behaviours[task.Config().String("do")]; chosen == nil {
				return errors.New("no such behaviour")
			}
			return nil
		},
		Execute: func(in shamal.Tuple, out *shamal.Output) error { return chosen(in, out) },
	}
	if os.Getenv("STATE") != "" {
		bolt.Stateful, bolt.Finish = true, emitTallies
	}
	shamal.Register(bolt)
}

func main() {}

func pass(in shamal.Tuple, out *shamal.Output) error {
	out.Emit(shamal.Rest(in))
	return nil
}

// gate holds each tuple whose n is a multiple of `every`, until /gates has a file of that name.
func gate(in shamal.Tuple, out *shamal.Output) error {
	if n := in.Int("n"); n > 0 && n%out.Config().Int("every") == 0 {
		name := strconv.FormatInt(n, 10)
		for first := true; !exists("/gates/" + name); first = false {
			if first {
				out.Flush()
				out.Info("holding " + name + ".")
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
	return pass(in, out)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

var kept [][]byte

func keep(size int) {
	block := make([]byte, size)
	for i := 0; i < size; i += 4096 {
		block[i] = 1
	}
	kept = append(kept, block)
}

func leak(in shamal.Tuple, out *shamal.Output) error {
	keep(256 << 10)
	return pass(in, out)
}

// hoard takes 188 MiB for the tuple whose n is `at`, and does not return.
func hoard(in shamal.Tuple, out *shamal.Output) error {
	if in.Int("n") == out.Config().Int("at") {
		keep(188 << 20)
		time.Sleep(time.Hour)
	}
	return pass(in, out)
}

// inflate emits `copies` tuples of `size` bytes.
func inflate(in shamal.Tuple, out *shamal.Output) error {
	padding := strings.Repeat("x", int(in.Int("size")))
	for n := range in.Int("copies") {
		out.Emit(shamal.Int("n", in.Int("n")+n), shamal.String("padding", padding))
	}
	return nil
}

func measure(in shamal.Tuple, out *shamal.Output) error {
	out.Emit(shamal.Int("n", in.Int("n")), shamal.Int("size", len(in.View("padding"))))
	return nil
}

func unhex(in shamal.Tuple, out *shamal.Output) error {
	value, err := hex.DecodeString(in.String("hex"))
	if err == nil {
		out.Emit(shamal.Int("n", in.Int("n")), shamal.Raw("value", value))
	}
	return err
}

func enhex(in shamal.Tuple, out *shamal.Output) error {
	out.Emit(shamal.Int("n", in.Int("n")), shamal.Int("task", out.Index()),
		shamal.String("hex", hex.EncodeToString(in.Field("value").Raw())))
	return nil
}

func say(_ shamal.Tuple, out *shamal.Output) error {
	out.Warn(out.Config().String("text"))
	return nil
}

func reject(_ shamal.Tuple, out *shamal.Output) error {
	return shamal.Reject(errors.New(out.Config().String("text")))
}
