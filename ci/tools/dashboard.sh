#!/bin/sh
# Installs Chromium, in which the dashboard is tested, and promtool, which checks
# the metrics and the alert rules. Only promtool is taken from its package, into
# .tools/promtool, since installing that would start a Prometheus server.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
prefix=$(cd "$here/../.." && pwd)/.tools/promtool

command -v chromium >/dev/null || "$here/apt.sh" chromium fonts-dejavu-core
[ ! -e "$prefix/promtool" ] || exit 0

"$here/apt.sh" ca-certificates # this also fetches the lists of packages
package=prometheus
! apt-cache show promtool >/dev/null 2>&1 || package=promtool
rm -rf "$prefix"
mkdir -p "$prefix"
cd "$prefix"
apt-get -qq -o APT::Sandbox::User="$(id -un)" download $package
dpkg-deb -x ./*.deb unpacked
mv unpacked/usr/bin/promtool .
rm -r unpacked ./*.deb
