#!/bin/sh
# Usage: vendor.sh [DIR]. Copies the libraries that the page loads, at the versions in package-lock.json,
# into DIR (default: static/vendor). Run toolchain.sh first.
set -eu
out=${1:-$(dirname "$0")/static/vendor}
from=$(ui-packages)
mkdir -p "$out"

# A browser cannot resolve a package's name, and the source maps are not served.
script() {
	sed -e 's|from"preact"|from"./preact.js"|' -e '/^\/\/# sourceMappingURL=/d' "$from/$1" >"$out/$2"
}
script preact/dist/preact.mjs preact.js
script preact/hooks/dist/hooks.mjs hooks.js
script @dagrejs/dagre/dist/dagre.esm.js dagre.js
script uplot/dist/uPlot.esm.js uplot.js
cp "$from/uplot/dist/uPlot.min.css" "$out/uplot.css"

for package in preact @dagrejs/dagre @dagrejs/graphlib uplot; do
	printf '%s %s\n\n' "$package" "$(node -p 'require(process.argv[1]).version' "$from/$package/package.json")"
	cat "$from/$package/LICENSE"
	printf '\n\n'
done >"$out/LICENSES.txt"
