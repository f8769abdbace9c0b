#!/bin/sh
# Tests what is particular to this SDK, through the real binary. The conformance suite tests the rest.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
go build -o "$scratch/shamal" ../../cmd/shamal
SHAMAL=$scratch/shamal node --test test/*.test.mjs
