#!/bin/sh
# Installs what `make release-check` lacks, and makes a small Debian system under
# .tools/debian, from which it boots hosts of its own. It needs root.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)/.tools/debian

if [ "$(id -u)" != 0 ]; then
	echo "$0: the release check makes hosts in namespaces, so it needs root" >&2
	exit 1
fi
missing=
for pair in lintian:lintian ansible-playbook:ansible-core mmdebstrap:mmdebstrap ssh:openssh-client ip:iproute2 mke2fs:e2fsprogs; do
	command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
done
[ -z "$missing" ] || "$here/apt.sh" $missing
[ ! -e "$root" ] || exit 0

"$here/apt.sh" mmdebstrap # this also fetches the lists that name the mirror
suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $suite" | head -n 1)
rm -rf "$root.new"
mmdebstrap --variant=apt --aptopt='Acquire::Check-Valid-Until "false"' --dpkgopt='path-exclude=/usr/share/locale/*' \
	--include=systemd-sysv,udev,dbus,libusb-1.0-0,openssh-server,python3-apt,xz-utils,rpm,slurmctld,slurmd \
	--customize-hook='systemctl --root="$1" disable ssh munge slurmctld slurmd' \
	--customize-hook='rm "$1"/etc/systemd/system/timers.target.wants/*' \
	"$suite" "$root.new" "$mirror"
mv "$root.new" "$root" # last, so that an interrupted run is repeated
