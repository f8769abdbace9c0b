#!/bin/sh
# Lints and checks the format of all AssemblyScript, and has asc check its types.
set -eu
sdk=guest-sdk/assemblyscript
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$sdk" "$scratch/sdk"
cp examples/polyglot/assemblyscript/index.ts "$scratch/polyglot.ts"
cp internal/scaffold/templates/assemblyscript/split/index.ts.tmpl "$scratch/split.ts"
cd "$scratch"
# Biome reads neither a .tmpl file nor one outside its configuration's directory.
mv sdk/biome.json .
assemblyscript-biome ci --error-on-warnings --colors=off .
# asc checks only the code that is reached, so each user of the SDK is an entry.
asc --noEmit --path sdk/src sdk/src/entry.ts sdk/conformance/*/index.ts polyglot.ts split.ts
