#!/bin/sh
# Usage: toolchain.sh PREFIX. Installs the linter and the type checker that lint.sh runs.
set -eu
prefix=$(cd "$1" && pwd)
home=$prefix/lib/js-sdk
packages="typescript@7.0.2 @biomejs/biome@2.6.11"

if [ "$(cat "$home/installed" 2>/dev/null)" != "$packages" ]; then
	mkdir -p "$home" "$prefix/bin"
	# shellcheck disable=SC2086 # One word for each package.
	npm install --prefix "$home" --silent --no-audit --no-fund --ignore-scripts --save-exact $packages
	ln -sf ../lib/js-sdk/node_modules/.bin/tsc "$prefix/bin/js-tsc"
	ln -sf ../lib/js-sdk/node_modules/.bin/biome "$prefix/bin/js-biome"
	echo "$packages" >"$home/installed"
fi
