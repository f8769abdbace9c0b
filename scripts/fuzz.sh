#!/bin/sh
# Usage: fuzz.sh TIME [AT_ONCE]. Runs every fuzz target for TIME, such as 10m, each on one core.
# Go would spend up to a minute of that time on shrinking each input that reaches new code.
set -eu
# shellcheck disable=SC2016 # The inner shell expands these.
git grep --untracked -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | sed 's|\(.*\)/[^/]*:func |./\1 |' |
	xargs -L 1 -P "${2:-$(getconf _NPROCESSORS_ONLN)}" sh -c '
		log=$(go test "$1" -run "^$" -fuzz "^$2$" -fuzztime "$0" -fuzzminimizetime 1s -parallel 1 2>&1) || { echo "$log" | tail -n 40; exit 1; }
		echo "$2: $(echo "$log" | grep execs | tail -n 1)"' "$1"
