#!/bin/sh
# Usage: toolchains.sh DIR. Installs into DIR what `make test-all` and `make lint` need besides Go.
set -eu
prefix=$1
packages="golangci-lint=2.12.2 shellcheck"
gotestsum=gotest.tools/gotestsum@v1.13.0

wanted="$packages $gotestsum"
[ "$(cat "$prefix/installed" 2>/dev/null)" != "$wanted" ] || exit 0
if ! command -v micromamba >/dev/null; then
	echo "micromamba is needed to install the toolchains: see https://mamba.readthedocs.io" >&2
	exit 1
fi

rm -rf "$prefix"
# shellcheck disable=SC2086 # One word for each package.
micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge $packages
GOBIN="$prefix/bin" go install "$gotestsum"
echo "$wanted" >"$prefix/installed"
