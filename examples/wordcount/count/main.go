// Count is a bolt that counts words, and emits the counts when its input ends.
package main

import shamal "github.com/shamal-stream/shamal/guest-sdk/go"

func newCount() shamal.Bolt {
	// Counting through a pointer copies a word only when it is new.
	counts := map[string]*int64{}
	return shamal.Bolt{
		Fields: []string{"word", "count"},
		Execute: func(in shamal.Tuple, _ *shamal.Output) error {
			word := in.View("word")
			count := counts[string(word)]
			if count == nil {
				count = new(int64)
				counts[string(word)] = count
			}
			*count++
			return nil
		},
		Finish: func(out *shamal.Output) error {
			for word, count := range counts {
				out.Emit(shamal.String("word", word), shamal.Int("count", *count))
			}
			return nil
		},
	}
}

func init() { shamal.Register(newCount()) }

func main() {}
