#!/bin/sh
# Checks the format of the Zig sources, and type-checks them.
set -eu
sdk="guest-sdk/zig"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp internal/scaffold/templates/zig/split/main.zig.tmpl "$work/main.zig"
cp internal/scaffold/templates/zig/build.zig.tmpl "$work/build.zig"

zig fmt --check --ast-check "$sdk" examples/polyglot/zig "$work"

# Zig analyses only what is used, and between them these guests use the SDK.
for guest in "$sdk"/conformance/*/main.zig "$sdk"/test/*/main.zig examples/polyglot/zig/main.zig "$work/main.zig"; do
	zig build-exe -target wasm32-wasi -fno-entry -fno-emit-bin --cache-dir "$work/cache" \
		--dep shamal -Mroot="$guest" -Mshamal="$sdk/src/shamal.zig"
done
