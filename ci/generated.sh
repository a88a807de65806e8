#!/bin/sh
# Fails if go generate would change a file. It works on a copy, so it neither
# needs a clean tree nor alters this one.
set -eu
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/committed"
for entry in *; do
	case $entry in
	bin | dist) ;;
	*) cp -R "$entry" "$work/committed/" ;;
	esac
done
cp -R "$work/committed" "$work/generated"
go -C "$work/generated" generate ./...
cd "$work"
if ! diff -rq committed generated; then
	echo "generated files are out of date; run: go generate ./..." >&2
	exit 1
fi
