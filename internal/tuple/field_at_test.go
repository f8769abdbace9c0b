package tuple

import "testing"

func TestFieldAtFollowsAPath(t *testing.T) {
	subject, err := FromJSON(nil, []byte(`{"a":{"b":1,"c":{"d":2},"e.f":3},"a.b":4,"n":5}`))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]int64{"n": 5, "a.b": 4, "a.c.d": 2, "a.e.f": 3, "a.x": 0, "n.x": 0, "x.n": 0, "a.": 0, "": 0} {
		value, found := FieldAt(subject, path)
		if got, _ := Int(value); got != want || found != (want != 0) {
			t.Errorf("%q gave %d and %v, want %d", path, got, found, want)
		}
	}
}
