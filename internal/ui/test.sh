#!/bin/sh
# Drives the UI in Chromium, against the real binary. With SCREENSHOTS=DIR it also keeps a picture of each page.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
go build -o "$scratch/shamal" ../../cmd/shamal
GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o "$scratch/check.wasm" ./testdata/check
cp -R test package.json "$scratch"
ln -s "$(ui-packages)" "$scratch/node_modules"
CHROMIUM=$(command -v "${CHROMIUM:-chromium}")
export CHROMIUM
cd "$scratch"
node --test --test-concurrency=2 --test-reporter=spec --test-reporter-destination=stdout --test-reporter=tap --test-reporter-destination=results test/*.test.js
if ! grep -qx '# skipped 0' results || ! grep -qx '# todo 0' results; then
	echo "a test was skipped" >&2
	exit 1
fi
