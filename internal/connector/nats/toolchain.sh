#!/bin/sh
# Usage: toolchain.sh DIR. Installs DIR/bin/nats-server.
set -eu
prefix=$(cd "$1" && pwd)
version=v2.15.3
[ "$("$prefix/bin/nats-server" --version 2>/dev/null)" != "nats-server: $version" ] || exit 0
GOBIN=$prefix/bin go install "github.com/nats-io/nats-server/v2@$version"
