#!/bin/sh
# Runs every Go test, failing if any was skipped, and then each SDK's own.
set -eu
tags=toolchains
if [ -n "${SHAMAL_TEST_DATA:-}" ]; then
	tags=$tags,shareddata
else
	echo "SHAMAL_TEST_DATA is not set, so the tests on public data are left out (docs/development.md)" >&2
fi

events=$(mktemp)
trap 'rm -f "$events"' EXIT
run() {
	gotestsum --format pkgname --format-hide-empty-pkg --jsonfile "$events" -- -vet=off -timeout 20m "$@"
	if grep '"Action":"skip".*"Test":' "$events"; then
		echo "a test was skipped" >&2
		exit 1
	fi
}

packages() {
	go list -tags "$tags" -f '{{.Dir}}' ./... | grep -v "^$PWD/test" | while read -r dir; do
		# Once `make test` has passed, one with no concurrency and no tagged test has nothing more to show.
		if [ -z "${TESTED:-}" ] || grep -qE '^\s*go |"sync|errgroup|go:build.*(toolchains|shareddata)' "$dir"/*.go; then
			echo ".${dir#"$PWD"}"
		fi
	done
}
# shellcheck disable=SC2046 # One word for each package.
(CGO_ENABLED=1 && export CGO_ENABLED && run -race -tags "$tags" $(packages))
# These compile many modules, which is far slower under the race detector.
names() { go test "$@" -list '^Test' ./test/... | grep '^Test'; }
chosen=.
if [ -n "${TESTED:-}" ]; then
	# Conformance has more values with the public data.
	chosen="^($(names -tags "$tags" | grep -vxF "$(names)" | paste -sd '|' -))\$|Conforms"
fi
run -tags "$tags" -run "$chosen" ./test/...
# So the daemons meet it in the scenarios that compile next to nothing.
(CGO_ENABLED=1 && export CGO_ENABLED && run -race -run 'TestServerResumes|TestServerDrainsAtSIGTERM|TestTenantsOfOneServer' ./test/cluster)
# A module of its own. Its tests run the command, which the test cache cannot see.
(cd deploy && run -count=1 ./...)

for script in guest-sdk/*/test.sh internal/ui/test.sh; do
	echo "$script"
	"$script"
done
