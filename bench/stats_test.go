//go:build linux

package main

import "testing"

func TestSpread(t *testing.T) {
	for _, c := range []struct {
		values []float64
		want   spread
	}{
		{[]float64{7}, spread{7, 7, 7}},
		{[]float64{100, 1, 3}, spread{3, 1, 100}},
		{[]float64{4, 100, 1, 2}, spread{3, 1, 100}},
	} {
		if got := spreadOf(c.values); *got != c.want {
			t.Errorf("the spread of %v is %v, want %v", c.values, *got, c.want)
		}
	}
	if got := spreadOf(nil); got != nil {
		t.Errorf("nothing has the spread %v", got)
	}
}

func TestPercentileIsAValueThatWasSeen(t *testing.T) {
	var values []float64
	for n := 200; n > 0; n-- {
		values = append(values, float64(n))
	}
	for percent, want := range map[float64]float64{0: 1, 50: 100, 99: 198, 99.9: 200, 100: 200} {
		if got := percentile(values, percent); got != want {
			t.Errorf("p%v is %v, want %v", percent, got, want)
		}
	}
}

func TestGrouped(t *testing.T) {
	for value, want := range map[float64]string{0: "0", 12.4: "12", 999.7: "1,000", 123_456: "123,000", 12_345_678: "12,300,000"} {
		if got := grouped(value); got != want {
			t.Errorf("%v is shown as %s, want %s", value, got, want)
		}
	}
}
