#!/bin/sh
# Usage: toolchain.sh PREFIX. conda-forge has no std for wasm32-wasip1, so this installs
# what the tests build one from: std's source, and Debian's wasi-libc.
set -eu
version=$(rustc --version | cut -d ' ' -f 2)
dir=$1/share/rust-wasip1-$version
[ ! -e "$dir/installed" ] || exit 0
if ! command -v apt-get >/dev/null; then
	echo "apt-get is missing, so wasi-libc is not installed and Rust's wasip1 test will fail" >&2
	exit 0
fi

rm -rf "$dir"
micromamba create --yes --quiet --prefix "$dir" --channel conda-forge --no-deps "rust-src=$version"
cd "$dir"
# Package lists of its own need no root, and leave the machine's alone.
mkdir -p apt/partial
set -- -qq -o Dir::State::Lists="$PWD/apt" -o Dir::Cache="$PWD/apt" -o APT::Sandbox::User="$(id -un)"
apt-get "$@" update
apt-get "$@" download wasi-libc
dpkg-deb --extract wasi-libc_*.deb .
rm -rf apt wasi-libc_*.deb
touch installed
