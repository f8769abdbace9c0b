//go:build toolchains

package test

import (
	"testing"

	"github.com/shamal-stream/shamal/internal/topology"
)

func TestInitWorksInEveryOtherLanguage(t *testing.T) {
	t.Parallel()
	for _, lang := range topology.Languages() {
		if lang != "go" {
			t.Run(lang, func(t *testing.T) {
				t.Parallel()
				followInit(t, shamalBinary, lang, awkwardName)
			})
		}
	}
}
