//go:build toolchains

package rewrite

import (
	"bytes"
	"regexp"
	"testing"
)

// This fails with a new release of Go: see reshapedGo. Such a Go's guests are only slower, so `make test` leaves it out.
func TestNearlyEveryFunctionOfThisGoIsReshaped(t *testing.T) {
	t.Parallel()
	before, err := parse(buildGoGuest(t))
	must(t, err)
	after, kept := before.reshaped(), 0
	tangled := before.functionsNamed(regexp.MustCompile(`^main\.tangled$`))
	for i, f := range before.functions {
		if bytes.Equal(f.body.payload(), after.functions[i].body.payload()) {
			kept++
		} else if tangled[uint32(before.importedFuncs+i)] {
			t.Error("a loop with two ways in was reshaped")
		}
	}
	if len(tangled) != 1 || kept > len(before.functions)/20 {
		t.Errorf("%d of %d functions are as they were, and %d are named main.tangled", kept, len(before.functions), len(tangled))
	}
}
