#!/bin/sh
# Installs the programs that make packages, and with "checks", those that read units and man pages.
set -eu

pairs="dpkg-deb:dpkg rpmbuild:rpm"
[ "${1:-}" != checks ] || pairs="$pairs systemd-analyze:systemd man:man-db"
missing=
for pair in $pairs; do
	command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
done
[ -z "$missing" ] || exec "$(dirname "$0")/apt.sh" $missing
