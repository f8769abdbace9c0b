#!/bin/sh
# Usage: toolchain.sh PREFIX. Installs asc, and the linter that lint.sh runs.
set -eu
prefix=$(cd "$1" && pwd)
home=$prefix/lib/assemblyscript-sdk
packages="assemblyscript@0.28.20 @biomejs/biome@2.6.11"

if [ "$(cat "$home/installed" 2>/dev/null)" != "$packages" ]; then
	mkdir -p "$home" "$prefix/bin"
	# shellcheck disable=SC2086 # One word for each package.
	npm install --prefix "$home" --silent --no-audit --no-fund --ignore-scripts --save-exact $packages
	ln -sf ../lib/assemblyscript-sdk/node_modules/.bin/asc "$prefix/bin/asc"
	ln -sf ../lib/assemblyscript-sdk/node_modules/.bin/biome "$prefix/bin/assemblyscript-biome"
	echo "$packages" >"$home/installed"
fi
