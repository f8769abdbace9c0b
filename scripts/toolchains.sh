#!/bin/sh
# Usage: toolchains.sh DIR. Installs into DIR what `make test-all` and `make lint` need besides Go.
set -eu
prefix=$1
packages="golangci-lint=2.12.2 shellcheck rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0 zig=0.15.2 nodejs=22 seaweedfs=4.18 postgresql=18"
gotestsum=gotest.tools/gotestsum@v1.13.0

if [ "$(cat "$prefix/installed" 2>/dev/null)" != "$packages $gotestsum" ]; then
	if ! command -v micromamba >/dev/null; then
		echo "micromamba is needed to install the toolchains: see https://mamba.readthedocs.io" >&2
		exit 1
	fi
	rm -rf "$prefix"
	# shellcheck disable=SC2086 # One word for each package.
	micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge $packages
	GOBIN="$prefix/bin" go install "$gotestsum"
	echo "$packages $gotestsum" >"$prefix/installed"
fi

# Each SDK and connector adds what is particular to it, unless that is there already.
for script in scripts/promtool.sh guest-sdk/*/toolchain.sh internal/connector/*/toolchain.sh internal/ui/toolchain.sh; do
	[ ! -e "$script" ] || PATH="$prefix/bin:$PATH" "$script" "$prefix"
done
