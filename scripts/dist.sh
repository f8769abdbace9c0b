#!/bin/sh
# Builds the release archives and their checksums into a directory. Run it from
# the repository's root. $VERSION names the release; the default is from git.
# $TARGETS lists the platforms to build, with spaces between; the default is all.
set -eu
out=${1:?usage: scripts/dist.sh DIR}
version=${VERSION:-$(git describe --tags --always --dirty 2>/dev/null || echo devel)}
case $version in
*[!A-Za-z0-9.+_-]*)
	echo "VERSION may hold only letters, digits and . + _ -" >&2
	exit 2
	;;
esac

supported="linux_amd64 linux_arm64 darwin_amd64 darwin_arm64"
refuse_targets() {
	printf 'TARGETS %s: name one or more of %s\n' "$1" "$supported" >&2
	exit 2
}
targets=
set -f # A * in TARGETS is not a pattern.
for target in ${TARGETS:-$supported}; do
	case " $supported " in
	*" $target "*) ;;
	*) refuse_targets "has the unknown target \"$target\"" ;;
	esac
	case "$targets " in
	*" $target "*) ;;
	*) targets="$targets $target" ;;
	esac
done
set +f
[ -n "$targets" ] || refuse_targets "is blank"

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
trap 'exit 1' INT TERM
umask 022

for target in $targets; do
	name=shamal_${version}_$target
	echo "Building $name" >&2
	mkdir "$stage/$name"
	CGO_ENABLED=0 GOOS=${target%_*} GOARCH=${target#*_} go build -trimpath -buildvcs=false \
		-ldflags "-s -w -X github.com/shamal-stream/shamal/internal/cli.release=$version" \
		-o "$stage/$name/shamal" ./cmd/shamal
	cp -R README.md docs "$stage/$name"
	# COPYFILE_DISABLE keeps the tar of macOS from adding ._ files.
	COPYFILE_DISABLE=1 tar -czf "$stage/$name.tar.gz" --numeric-owner -C "$stage" "$name"
done

sha256() {
	if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi
}
(cd "$stage" && sha256 shamal_*.tar.gz >checksums.txt)

# An earlier release goes only once this one is whole.
mkdir -p "$out"
rm -f "$out"/shamal_*.tar.gz
mv "$stage"/shamal_*.tar.gz "$stage/checksums.txt" "$out"
