package cluster_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// scrape is what Prometheus would be given.
type scrape struct {
	site    *site
	text    string
	samples model.Vector
}

func (s *site) scrape(query string) scrape {
	s.t.Helper()
	request, err := http.NewRequest(http.MethodGet, s.urls[0]+"/metrics"+query, nil)
	s.must(err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := s.web.Do(request)
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if s.must(err); response.StatusCode != http.StatusOK {
		s.t.Fatalf("/metrics%s: %s: %s", query, response.Status, body)
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(string(body)))
	s.must(err)
	got := scrape{site: s, text: string(body)}
	for family := range maps.Values(families) {
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		s.must(err)
		got.samples = append(got.samples, samples...)
	}
	return got
}

// awaitScrape allows for workers that were too busy to give fresh figures at once.
func (s *site) awaitScrape(selector string, want float64) (got scrape) {
	s.t.Helper()
	s.await(fmt.Sprint(selector, " to be ", want), func() bool {
		got = s.scrape("")
		sum, _ := got.sum(selector)
		return sum == want
	})
	return got
}

// sum adds up the series that a selector picks. That is a name without its prefix, and then label=value for each label that matters.
func (sc scrape) sum(selector string) (sum float64, series int) {
	words := strings.Fields("__name__=shamal_" + selector)
	for _, sample := range sc.samples {
		picked := true
		for _, word := range words {
			name, value, _ := strings.Cut(word, "=")
			picked = picked && string(sample.Metric[model.LabelName(name)]) == value
		}
		if picked {
			sum, series = sum+float64(sample.Value), series+1
		}
	}
	return sum, series
}

func (sc scrape) has(sums map[string]float64) {
	sc.site.t.Helper()
	for selector, want := range sums {
		if got, series := sc.sum(selector); got != want || series == 0 {
			sc.site.t.Errorf("%s is %g in %d series, want %g", selector, got, series, want)
		}
	}
}

func (sc scrape) hasSeries(counts map[string]int) {
	sc.site.t.Helper()
	for selector, want := range counts {
		if _, got := sc.sum(selector); got != want {
			sc.site.t.Errorf("%s has %d series, want %d", selector, got, want)
		}
	}
}

// follows requires that no counter has fallen since an earlier scrape.
func (sc scrape) follows(earlier scrape) scrape {
	sc.site.t.Helper()
	before := map[model.Fingerprint]model.SampleValue{}
	for _, sample := range earlier.samples {
		before[sample.Metric.Fingerprint()] = sample.Value
	}
	for _, sample := range sc.samples {
		name, was := string(sample.Metric[model.MetricNameLabel]), before[sample.Metric.Fingerprint()]
		if counts := strings.HasSuffix(name, "_total") || strings.Contains(name, "_latency_"); counts && sample.Value < was {
			sc.site.t.Fatalf("%s fell from %v to %v", sample.Metric, was, sample.Value)
		}
	}
	return sc
}
