#!/bin/sh
# Usage: run.sh SHAMAL [FILE]. Counts the words of FILE, or of the project's docs.
set -eu
shamal=$1
topology=$(dirname "$0")/topology.yaml
[ $# -gt 1 ] || exec "$shamal" run "$topology"

if [ ! -f "$2" ]; then
	printf 'INPUT must name a regular file, and "%s" does not\n' "$2" >&2
	exit 2
fi
# A mount does not follow links out of its directory, so mount the file's real one.
file=$(realpath -- "$2")
# Quotes keep a name such as 2024 or [draft] a string in YAML.
name=$(basename -- "$file" | sed "s/'/''/g")
exec "$shamal" run "$topology" \
	--set "spouts.lines.mounts./input=$(dirname -- "$file")" \
	--set "spouts.lines.config.path='$name'"
