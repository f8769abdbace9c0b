#!/bin/sh
# Checks the UI's format, style and types, and that its libraries are the pinned ones.
set -eu
cd "$(dirname "$0")"
packages=$(ui-packages)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if grep -n '"resolved"' package-lock.json; then
	echo "package-lock.json names a registry; write it with npm's --omit-lockfile-registry-resolved" >&2
	exit 1
fi
./vendor.sh "$scratch/pinned"
if ! diff -rq "$scratch/pinned" static/vendor; then
	echo "static/vendor is not what package-lock.json pins; run internal/ui/vendor.sh" >&2
	exit 1
fi
rm -r "$scratch/pinned"

cp -R static test ./*.js package.json tsconfig.json "$scratch"
ln -s "$packages" "$scratch/node_modules"
go run ./testdata/openapi >"$scratch/openapi.json"
cd "$scratch"
rm static/vendor/*
node declarations.js openapi.json
"$packages/.bin/prettier" --check --log-level warn static test ./*.js '!**/*.d.ts' '!**/*.svg'
"$packages/.bin/eslint" --max-warnings 0
"$packages/.bin/tsc"
