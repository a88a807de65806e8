#!/bin/sh
# Installs the named Debian packages, through sudo unless run as root.
set -eu

if ! command -v apt-get >/dev/null; then
	echo "$0: this system has no apt-get; install these with its package manager: $*" >&2
	exit 1
fi
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
echo "installing $*" >&2
$sudo apt-get -qq update
$sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 install --no-install-recommends "$@" >/dev/null
