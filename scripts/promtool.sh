#!/bin/sh
# Usage: promtool.sh DIR. Puts promtool in DIR/bin, from Debian's package, since conda-forge's prometheus lacks it.
set -eu
prefix=$1
[ ! -x "$prefix/bin/promtool" ] && ! command -v promtool >/dev/null || exit 0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
apt-get -qq download prometheus || { apt-get -qq update && apt-get -qq download prometheus; }
dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x ./usr/bin/promtool
mv usr/bin/promtool "$prefix/bin/"
