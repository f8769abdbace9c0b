#!/bin/sh
# Tests what is particular to this SDK. The conformance suite tests the rest.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for guest in guest http rich-http state; do
	asc "test/$guest.ts" src/entry.ts --path src --transform ./src/transform.mjs --exportStart _initialize \
		--optimizeLevel 1 --stackSize 16384 --outFile "$scratch/$guest.wasm"
done
GUESTS=$scratch node --test test/*.test.mjs
