#!/bin/sh
# host.sh SYSTEM DIR NAME KEY
# As process 1 of new namespaces, boots a host on a private copy of SYSTEM, mounted
# at DIR. Root may log in with the public key in the file KEY.
set -eu

mount --make-rprivate /
mount -t tmpfs host "$2"
cd "$2"
mkdir upper work root
mount -t overlay -o "lowerdir=$1,upperdir=upper,workdir=work" host root
cd root

# The kernel's settings are read-only, and there is no real device.
mount -t proc proc proc
mount -o bind,ro proc/sys proc/sys
mount -t sysfs -o ro sys sys
mount -t cgroup2 cgroup sys/fs/cgroup
mount -t tmpfs -o mode=755 dev dev
for device in null zero full random urandom; do cp -a "/dev/$device" dev; done

echo "$3" >etc/hostname
install -D -m 600 "$4" root/.ssh/authorized_keys
echo 'UsePAM no' >etc/ssh/sshd_config.d/test.conf
systemctl --quiet --root=. enable ssh

pivot_root . mnt
umount -l /mnt
exec setpriv --bounding-set=-sys_module,-sys_time,-sys_rawio,-sys_boot,-syslog,-audit_control,-audit_read \
	env -i container=other /lib/systemd/systemd
