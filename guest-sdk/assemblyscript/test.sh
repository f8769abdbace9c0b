#!/bin/sh
# Tests what is particular to this SDK. The conformance suite tests the rest.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
asc test/guest.ts src/entry.ts --path src --transform ./src/transform.mjs --exportStart _initialize \
	--optimizeLevel 1 --stackSize 16384 --outFile "$scratch/guest.wasm"
GUEST=$scratch/guest.wasm node --test test/guest.test.mjs
