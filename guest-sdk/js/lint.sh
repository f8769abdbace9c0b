#!/bin/sh
# Lints, checks the format of and type-checks the JavaScript, and the runtime's C.
# The clang tools come from the C SDK's toolchain.sh.
set -eu
sdk=guest-sdk/js
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$sdk/src" "$sdk/conformance" "$sdk/test" "$sdk/tsconfig.json" "$scratch"
cp examples/polyglot/js/index.js "$scratch/polyglot.js"
cp internal/scaffold/templates/js/split/index.js.tmpl "$scratch/split.js"
crate=$(sed -n 's/^\tquickJSVersion *= "\(.*\)"/\1/p' internal/build/js_quickjs.go)
cd "$scratch"
js-biome ci --error-on-warnings --colors=off --indent-style=space src conformance test polyglot.js split.js
js-tsc

clang-format --style=LLVM --dry-run --Werror src/runtime/*
cargo info --quiet "rquickjs-sys@$crate" >/dev/null
set -- "${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"rquickjs-sys-$crate.crate"
tar -xzf "$1" --strip-components=2 "rquickjs-sys-$crate/quickjs/quickjs.h"
zig=$(zig env | sed -n 's/.*lib_dir = "\(.*\)".*/\1/p')
# The checks left out ask for C11's optional memcpy_s, and for distinct types that QuickJS lacks.
clang-tidy --quiet --warnings-as-errors='*' \
	--checks='bugprone-*,-bugprone-easily-swappable-parameters,-bugprone-narrowing-conversions,-clang-analyzer-security.insecureAPI.*' \
	src/runtime/*.c -- --target=wasm32-wasi -Wall -Wextra -isystem . \
	-isystem "$zig/include" -isystem "$zig/libc/include/wasm-wasi-musl" -isystem "$zig/libc/include/generic-musl"
