package shamal_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"strconv"
	"strings"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/shamaltest"
)

var split = shamal.Bolt{
	Fields: []string{"word"},
	Execute: func(in shamal.Tuple, out *shamal.Output) error {
		for word := range strings.FieldsSeq(in.String("line")) {
			out.Emit(shamal.String("word", word))
		}
		return nil
	},
}

func ExampleBolt() {
	task, err := shamaltest.Open(split, shamaltest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result := task.Execute(shamaltest.Tuple{"line": "to be"}, shamaltest.Tuple{"text": "or not"})
	fmt.Println(result.Tuples(), result.Acks)
	fmt.Println(result.Fails)
	// Output:
	// [map[word:to] map[word:be]] [1]
	// [{2 reject field "line" is missing (found: text)}]
}

var price = shamal.Bolt{
	Fields:  []string{"item", "total"},
	Streams: []shamal.Stream{{Name: "large", Fields: []string{"item"}}},
	Execute: func(in shamal.Tuple, out *shamal.Output) error {
		total := in.Float("price") * in.Float("quantity")
		if total < 0 {
			return shamal.Reject(errors.New("the total is negative"))
		}
		out.Emit(shamal.Rest(in), shamal.Float("total", total))
		if total > 100 {
			out.Stream("large").Emit(shamal.String("item", in.String("item")))
		}
		return nil
	},
}

func ExampleRest() {
	task, err := shamaltest.Open(price, shamaltest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, emit := range task.Execute(shamaltest.Tuple{"item": "lens", "price": 40.5, "quantity": 3}).Emits {
		fmt.Println(emit.Stream, emit.Tuple)
	}
	// Output:
	// default map[item:lens price:40.5 quantity:3 total:121.5]
	// large map[item:lens]
}

func newSum() shamal.RichBolt {
	var held []shamal.Tuple
	var sum int64
	release := func(out *shamal.RichOutput) error {
		if len(held) > 0 {
			out.Anchor(held...).Emit(shamal.Int("sum", sum))
			out.Ack(held...)
			held, sum = nil, 0
		}
		return nil
	}
	return shamal.RichBolt{
		Fields: []string{"sum"},
		Execute: func(in shamal.Tuple, _ *shamal.RichOutput) {
			sum += in.Int("n")
			held = append(held, in)
		},
		Tick:  release,
		Drain: release,
	}
}

func ExampleRichBolt() {
	task, err := shamaltest.Open(newSum(), shamaltest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	task.Execute(shamaltest.Tuple{"n": 3})
	task.Execute(shamaltest.Tuple{"n": 4})
	result := task.Tick()
	fmt.Println(result.Tuples(), result.Emits[0].Anchors, result.Acks)
	// Output: [map[sum:7]] [1 2] [1 2]
}

func newNumbers() shamal.Spout {
	var n, last int64
	return shamal.Spout{
		Fields: []string{"n"},
		Open: func(task *shamal.Task) (err error) {
			last = task.Config().Int("last")
			if cursor := task.ResumeCursor(); cursor != nil {
				n, err = strconv.ParseInt(string(cursor), 10, 64)
			}
			return err
		},
		Next: func(out *shamal.Source) error {
			for out.Room() > 0 {
				if n++; n > last {
					return io.EOF
				}
				out.Cursor(strconv.AppendInt(nil, n, 10)).Emit(shamal.Int("n", n))
			}
			return nil
		},
	}
}

func ExampleSpout() {
	task, err := shamaltest.Open(newNumbers(), shamaltest.Options{Config: shamaltest.Tuple{"last": 4}, Cursor: []byte("2")})
	if err != nil {
		log.Fatal(err)
	}
	result := task.Next(100)
	fmt.Println(result.Tuples(), result.Ended)
	// Output: [map[n:3] map[n:4]] true
}
