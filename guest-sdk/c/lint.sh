#!/bin/sh
# Checks the format of the C sources, runs clang-tidy on them, and compiles them as C++ too.
set -eu
sdk="guest-sdk/c"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp internal/scaffold/templates/c/split/split.c.tmpl "$work/split.c"
set -- "$sdk"/conformance/*/*.c "$sdk"/test/*/*.c examples/polyglot/c/*.c "$work/split.c"

clang-format --style="file:$sdk/.clang-format" --dry-run --Werror "$@" "$sdk"/shamal.h "$sdk"/conformance/*.h "$sdk"/conformance/*/*.h "$sdk"/test/*/*.cc

# WASI's headers come with zig.
lib=$(zig env | sed -n 's/.*\.lib_dir = "\(.*\)",/\1/p')
flags="--target=wasm32-wasi -nostdinc -Wall -Wextra -Wconversion -Wshadow -I$sdk"
tidy() {
	# shellcheck disable=SC2086 # One word for each flag.
	clang-tidy --quiet --config-file="$sdk/.clang-tidy" "$@" $flags -isystem "$lib/include" \
		-isystem "$lib/libc/include/wasm-wasi-musl" -isystem "$lib/libc/include/generic-musl"
}
# At its default budget the analyser takes over a minute, inlining the header again for each function.
tidy "$@" -- -std=c11 -Xclang -analyzer-config -Xclang max-nodes=5000
tidy --checks='-*,clang-diagnostic-*,misc-definitions-in-headers' "$@" -- -x c++ -std=c++11
# These two checks ask the header for syntax that C does not have.
tidy --checks=-performance-enum-size,-bugprone-dynamic-static-initializers \
	"$sdk"/test/*/*.cc -- -std=c++20 -Xclang -analyzer-config -Xclang max-nodes=5000
