package secret_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/secret"
)

func TestASecretIsHiddenInEachOfItsForms(t *testing.T) {
	r := secret.NewRedactor(map[string]string{
		"ODD": "p@ss \"w<rd\"/\x01", "SHORT": "abc", "START": "token", "LONG": "token-and-more", "PEM": "first line\r\n  second line\n", "LINE": "from-echo\n",
	})
	for text, want := range map[string]string{
		"is p@ss \"w<rd\"/\x01.":            "is ${secret:ODD}.",
		`"p@ss \"w<rd\"/\x01"`:              `"${secret:ODD}"`,
		`{"a":"p@ss \"w\u003crd\"/\u0001"}`: `{"a":"${secret:ODD}"}`,
		`{"a":"p@ss \"w<rd\"/\u0001"}`:      `{"a":"${secret:ODD}"}`,
		"?key=p%40ss+%22w%3Crd%22%2F%01&":   "?key=${secret:ODD}&",
		"/p@ss%20%22w%3Crd%22%2F%01/":       "/${secret:ODD}/",
		"/p@ss%20%22w%3Crd%22/%01/":         "/${secret:ODD}/",
		"//me:p%40ss%20%22w%3Crd%22%2F%01@": "//me:${secret:ODD}@",
		"token-and-more tokentoken":         "${secret:LONG} ${secret:START}${secret:START}",
		"first line\r\n  second line\n":     "${secret:PEM}\r\n  ${secret:PEM}\n",
		`"first line\r\n  second line\n"`:   `"${secret:PEM}"`,
		"Bearer from-echo":                  "Bearer ${secret:LINE}",
		"got from-echo, then first li…":     "got ${secret:LINE}, then ${secret:PEM}…",
		"first l… first lime…":              "first l… first lime…",
		"Bearer from-ech...\n":              "Bearer ${secret:LINE}...\n",
		"abc is too short to hide":          "abc is too short to hide",
	} {
		var written strings.Builder
		n, err := io.WriteString(r.Writer(&written), text)
		if got := r.Text(text); got != want || written.String() != want || n != len(text) || err != nil {
			t.Errorf("%q became %q, and was written as %q (%d, %v); want %q", text, got, &written, n, err, want)
		}
	}
}

func TestARedactedErrorKeepsItsCause(t *testing.T) {
	r := secret.NewRedactor(map[string]string{"KEY": "sesame"})
	err := r.Error(fmt.Errorf("opening sesame: %w", fs.ErrPermission))
	if fmt.Sprintf("%+v", err) != "opening ${secret:KEY}: permission denied" || !errors.Is(err, fs.ErrPermission) || r.Error(nil) != nil {
		t.Errorf("got %v", err)
	}
}

func TestNothingToHideChangesNothing(t *testing.T) {
	r := secret.NewRedactor(map[string]string{"EMPTY": ""})
	if r != nil || r.Text("text") != "text" || r.Error(io.EOF).Error() != "EOF" || r.Writer(io.Discard) != io.Discard {
		t.Errorf("got %v", r)
	}
}
