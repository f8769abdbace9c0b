//go:build toolchains

package test

import (
	"slices"
	"testing"

	"github.com/shamal-stream/shamal/internal/topology"
)

func TestEveryOtherSDKConformsInHTTP(t *testing.T) {
	others := slices.DeleteFunc(slices.Clone(topology.Languages()), func(lang string) bool { return lang == "go" })
	inEachLanguage(t, others, func(t *testing.T, lang string) {
		if !wantHTTPConformance(t, lang) {
			t.Log("the http guest is absent, so HTTP was not checked")
		}
	})
}
