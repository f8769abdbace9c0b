#!/bin/sh
# Usage: toolchain.sh PREFIX. Installs the npm packages of package-lock.json, and Chromium if there is none.
set -eu
prefix=$(cd "$1" && pwd)
home=$prefix/lib/ui
here=$(dirname "$0")

if ! cmp -s "$here/package-lock.json" "$home/installed"; then
	mkdir -p "$home" "$prefix/bin"
	cp "$here/package.json" "$here/package-lock.json" "$home"
	npm ci --prefix "$home" --silent --no-audit --no-fund --ignore-scripts
	# They stay out of the source tree, where `go test ./...` would find Go files among them.
	printf '#!/bin/sh\necho "%s"\n' "$home/node_modules" >"$prefix/bin/ui-packages"
	chmod +x "$prefix/bin/ui-packages"
	cp "$here/package-lock.json" "$home/installed"
fi

if ! command -v "${CHROMIUM:-chromium}" >/dev/null; then
	if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
		echo "the UI's tests need Chromium: install it, or set CHROMIUM to its path" >&2
		exit 1
	fi
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
fi
