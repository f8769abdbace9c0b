#!/bin/sh
# Usage: toolchain.sh PREFIX. Installs clang-tidy and clang-format as PREFIX/bin/NAME.
set -eu
prefix=$(cd "$1" && pwd)
version=20.1.8
# An environment of its own keeps clang, and its libraries, away from the other toolchains.
home=$prefix/clang-tools-$version

if [ ! -x "$home/bin/clang-tidy" ]; then
	rm -rf "$home"
	micromamba create --yes --quiet --prefix "$home" --channel conda-forge "clang-tools=$version"
fi
mkdir -p "$prefix/bin"
ln -sf "$home/bin/clang-tidy" "$home/bin/clang-format" "$prefix/bin/"
