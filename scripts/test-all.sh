#!/bin/sh
# Runs every Go test under the race detector, failing if any was skipped, and then each SDK's own.
set -eu
tags=toolchains
if [ -n "${SHAMAL_TEST_DATA:-}" ]; then
	tags=$tags,shareddata
else
	echo "SHAMAL_TEST_DATA is not set, so the tests on public data are left out (docs/development.md)" >&2
fi

events=$(mktemp)
trap 'rm -f "$events"' EXIT
gotestsum --format pkgname --format-hide-empty-pkg --jsonfile "$events" -- -race -tags "$tags" -timeout 20m ./...
if grep '"Action":"skip".*"Test":' "$events"; then
	echo "a test was skipped" >&2
	exit 1
fi

# A module of its own. Its tests run the command, which the test cache cannot see.
go test -C deploy -count=1 ./...

for script in guest-sdk/*/test.sh; do
	echo "$script"
	"$script"
done
