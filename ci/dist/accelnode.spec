# pack.sh defines the tree of files and the texts, and sets SOURCE_DATE_EPOCH.
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1
%global source_date_epoch_from_changelog 0
%global _buildhost reproducible
%global _binary_payload w6.gzdio
%global _build_id_links none
%global __os_install_post %{nil}
%global debug_package %{nil}

Name: accelnode
Version: %{pack_version}
Release: 1
Summary: %{pack_summary}
License: MIT
URL: https://github.com/accelnode/accelnode
AutoReqProv: no
Requires: glibc
Requires(post): systemd
Requires(preun): systemd
Recommends: libusb-1.0.so.0()(64bit)

%description
%{pack_description}

%install
cp -a "%{pack_tree}/." "%{buildroot}"

# No section touches /var/lib/accelnode, which holds users' data.
%post
systemd-sysusers accelnode.conf
if [ "$1" = 1 ]; then
	systemctl --no-reload preset accelnode.service || true
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload && systemctl try-restart accelnode.service || true
fi

%preun
if [ "$1" = 0 ]; then
	systemctl --no-reload disable --now accelnode.service || true
fi

%files
%dir /etc/accelnode
%config(noreplace) /etc/accelnode/node.toml
/usr/bin/accelnode
/usr/lib/systemd/system/accelnode.service
/usr/lib/sysusers.d/accelnode.conf
/usr/lib/udev/rules.d/60-accelnode-service.rules
/usr/share/bash-completion/completions/accelnode
/usr/share/fish/vendor_completions.d/accelnode.fish
/usr/share/zsh/site-functions/_accelnode
%doc /usr/share/doc/accelnode
%doc /usr/share/man/man1/*
