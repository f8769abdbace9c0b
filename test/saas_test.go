//go:build toolchains

package test

import (
	"os"
	"regexp"
	"testing"
)

func TestSaaSGoesFromTenantsToTheirUsage(t *testing.T) {
	t.Parallel()
	example, scratch := &project{t, repoRoot + "/examples/saas"}, t.TempDir()
	lock := example.read("globex/mask/Cargo.lock")
	stdout, _ := inRepo(t, "env", "TMPDIR="+scratch, "SHAMAL_TENANT=elsewhere", example.path("run.sh"), shamalBinary)
	for _, want := range []string{
		`(?s)== acme deploys.*"order":1,"total":2500.*"total":3990.*"total":8000.*== globex deploys`,
		`(?s)== globex deploys.*"\*\*\*@example.com".*"\*\*\*@example.org"`,
		`--allow-path .*/saas/acme`,
		`3 workers.*quota is 2`,
		`(?m)^acme +[0-9.]+ +[0-9.]+ +3 +6 +[1-9]\d* +0 `,
		`(?m)^globex +[0-9.]+ +[0-9.]+ +2 +4 +[1-9]\d* +0 `,
	} {
		if !regexp.MustCompile(want).MatchString(stdout) {
			t.Errorf("%s is not in:\n%s", want, stdout)
		}
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("it left %v, %v", left, err)
	}
	if example.read("globex/mask/Cargo.lock") != lock {
		t.Error("the build changed Cargo.lock: commit the new one")
	}
}
