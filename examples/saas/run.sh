#!/bin/sh
# Usage: run.sh [SHAMAL]. Runs two tenants on a server of its own, and prints their results and usage.
set -eu
shamal=${1:-shamal}
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
work=$(mktemp -d)
server=

clean_up() {
	if [ -n "$server" ] && kill "$server" 2>/dev/null; then
		wait "$server" || true
	fi
	rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 1' HUP INT PIPE TERM

step() { printf '\n== %s\n' "$*"; }

# as WHO COMMAND... runs a command with the token of the operator or of a tenant.
as() {
	token=$work/$1.token
	shift
	"$shamal" "$@" --token-file "$token"
}

# await COMMAND... repeats a command until it succeeds, for a minute at most.
await() {
	tries=0
	until "$@"; do
		tries=$((tries + 1))
		if [ "$tries" -gt 300 ] || ! kill -0 "$server" 2>/dev/null; then
			echo "gave up on: $*" >&2
			cat "$work/server.log" >&2
			exit 1
		fi
		sleep 0.2
	done
}

has_finished() { as "$1" list | grep -q finished; }

# Settings that are meant for another cluster must not reach this one.
for name in $(env | sed -n 's/^\(SHAMAL_[A-Z_]*\)=.*/\1/p'); do
	[ "$name" = SHAMAL_CACHE_DIR ] || unset "$name"
done

: >"$work/server.log"
"$shamal" server --data-dir "$work/data" --listen 127.0.0.1:0 --check-timeout 10m 2>>"$work/server.log" &
server=$!
await grep -q 'listening on ' "$work/server.log"
SHAMAL_SERVER=$(sed -n 's/.*listening on \([^[:space:]]*\).*/\1/p' "$work/server.log")
export SHAMAL_SERVER
cp "$work/data/admin.token" "$work/operator.token"

step "The operator makes two tenants, each with a directory and quotas"
for tenant in acme globex; do
	as operator tenant create "$tenant" --allow-path "$here/$tenant" \
		--cpu 0.5 --memory 1GiB --workers 2 --topologies 2 --stored 64MiB --log-rate 64KiB --api-rate 20 >"$work/$tenant.token"
done
as operator tenant list

for tenant in acme globex; do
	step "$tenant deploys its transform"
	as "$tenant" deploy "$here/$tenant/topology.yaml"
	await has_finished "$tenant"
	as "$tenant" logs transform | grep '^{'
done

step "globex may not read acme's orders"
if as globex deploy "$here/globex/topology.yaml" --set spouts.signups.config.path=../acme/orders.jsonl 2>&1; then
	echo "that should have been refused" >&2
	exit 1
fi

step "Nor may it pass its quota"
if as globex rebalance transform --workers 3 2>&1; then
	echo "that should have been refused" >&2
	exit 1
fi

step "The operator bills them"
as operator tenant usage
