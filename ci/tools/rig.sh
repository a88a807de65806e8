#!/bin/sh
# Installs QEMU and libusb, and unpacks Debian's kernel and a static BusyBox
# under .tools/guest. Those two are for the guest, and are not installed.
set -eu

[ "$(uname -m)" = x86_64 ] || exit 0 # the guest borrows the host's libraries

here=$(cd "$(dirname "$0")" && pwd)
prefix=$(cd "$here/../.." && pwd)/.tools/guest

if command -v qemu-system-x86_64 >/dev/null && [ -e "$prefix/vmlinux" ] &&
	[ -e /usr/lib/x86_64-linux-gnu/libusb-1.0.so.0 ]; then
	exit
fi
"$here/apt.sh" qemu-system-x86 libusb-1.0-0 xz-utils

rm -rf "$prefix"
mkdir -p "$prefix/debs"
cd "$prefix/debs"
kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2; exit }')
echo "unpacking $kernel" >&2
apt-get -qq download "$kernel" busybox-static
for deb in *.deb; do
	dpkg-deb --fsys-tarfile "$deb" | tar -x --exclude=sound --exclude=gpu --exclude=media --exclude=ethernet --exclude=wireless
done
mv "$(find . -path '*/bin/busybox')" ../busybox
mv "$(find . -path '*/lib/modules/*/kernel' -prune)" ../modules

# An emulated processor takes seconds to decompress the kernel, so that is done
# here. The file appears last, so that an interrupted run is repeated.
at=$(LC_ALL=C grep -abo "$(printf '\3757zXZ')" boot/vmlinuz-* | head -n 1 | cut -d: -f1)
tail -c "+$((at + 1))" boot/vmlinuz-* | xz -d --single-stream >vmlinux
mv vmlinux ..
cd ..
rm -rf debs
