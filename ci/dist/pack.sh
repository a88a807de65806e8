#!/bin/sh
# pack.sh OUT NATIVE BINARY...
#
# Writes a tarball, a .deb and an .rpm of each binary to the folder OUT, with their
# checksums. NATIVE is a build that runs here, and writes the man pages and the
# completions. The bytes depend only on the binaries, the checkout and the versions
# of the packing tools. VERSION and SOURCE_DATE_EPOCH replace those of the commit.
set -eu
umask 022
export LC_ALL=C TZ=UTC

here=$(cd "$(dirname "$0")" && pwd)
repo=$here/../..
mkdir -p "$1"
out=$(realpath "$1")
native=$(realpath "$2")
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

summary="Dataflow runtime for video, arrays and sound on CPUs, GPUs and FPGAs"
maintainer=${MAINTAINER:-"The accelnode authors <accelnode@example.org>"}

# recorded BINARY KEY prints a setting of a build.
recorded() { go version -m "$1" | sed -n "s/^\tbuild\t$2=//p"; }

if [ -z "$(recorded "$native" vcs.time)" ] && { [ -z "${VERSION:-}" ] || [ -z "${SOURCE_DATE_EPOCH:-}" ]; }; then
	echo "$0: the binary records no commit; build it in a git checkout, or set VERSION and SOURCE_DATE_EPOCH" >&2
	exit 1
fi
# Go's v1.2.4-0.TIME-COMMIT becomes 1.2.4~0.TIME.COMMIT, which also sorts before 1.2.4.
version=${VERSION:-$(go version -m "$native" | awk '$1 == "mod" { print $3 }' | sed 's/^v//; s/-/~/; s/-/./g')}
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(date -d "$(recorded "$native" vcs.time)" +%s)}
export SOURCE_DATE_EPOCH

put() { install -D -m 644 "$1" "$2"; }

# notices prints the licences of all that is compiled in.
notices() {
	modules=$(go version -m "$native" | awk '$1 == "dep" { print $2 }')
	{ echo "Go $(go env GOROOT)" && go -C "$repo" list -m -f '{{.Path}} {{.Dir}}' $modules; } | while read -r name dir; do
		printf '\n==== %s ====\n\n' "$name"
		find "$dir/" -maxdepth 1 -type f | grep -iE '/((un)?licen[cs]e|copying|notice)[^/]*$' | sort | xargs -r -d '\n' cat
	done
}

# common DIR writes what is the same in every package.
common() {
	put "$here/files/node.toml" "$1/etc/accelnode/node.toml"
	put "$here/files/accelnode.service" "$1/usr/lib/systemd/system/accelnode.service"
	put "$here/files/sysusers.conf" "$1/usr/lib/sysusers.d/accelnode.conf"
	put "$here/files/udev.rules" "$1/usr/lib/udev/rules.d/60-accelnode-service.rules"
	cd "$1/usr" && mkdir share && cd share
	mkdir -p man/man1 bash-completion/completions zsh/site-functions fish/vendor_completions.d doc/accelnode
	"$native" man man/man1
	gzip -9n man/man1/*
	"$native" completion bash >bash-completion/completions/accelnode
	"$native" completion zsh >zsh/site-functions/_accelnode
	"$native" completion fish >fish/vendor_completions.d/accelnode.fish
	cp -R "$repo/README.md" "$repo/CHANGELOG.md" "$repo/docs" doc/accelnode
	cp "$repo/LICENSE" doc/accelnode/copyright
	notices >doc/accelnode/third-party-notices
}

# settle DIR gives a tree the same modes and times on every machine.
settle() {
	chmod -R u=rwX,go=rX,a-s "$1"
	find "$1" -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
}

# Each of these takes a tree that it may change.

# The tarball is laid out for /usr/local. It holds nothing for /etc, so unpacking
# a newer one keeps the configuration.
tarball() {
	name=accelnode-$version-linux-$arch
	put etc/accelnode/node.toml usr/share/accelnode/node.toml
	sed -i 's|/usr/bin/accelnode|/usr/local/bin/accelnode|' usr/lib/systemd/system/* usr/lib/udev/rules.d/*
	mv usr "$name"
	settle .
	tar -c --format=gnu --sort=name --owner=0 --group=0 --numeric-owner -I 'gzip -n' -f "$work/made/$name.tar.gz" "$name"
}

deb() {
	mv usr/share/zsh/site-functions usr/share/zsh/vendor-completions
	printf 'accelnode (%s) unstable; urgency=medium\n\n  * See CHANGELOG.md.\n\n -- %s  %s\n' \
		"$version" "$maintainer" "$(date -R -d "@$SOURCE_DATE_EPOCH")" | gzip -9n >usr/share/doc/accelnode/changelog.gz
	install -D -m 755 -t DEBIAN "$here"/deb/*
	echo /etc/accelnode/node.toml >DEBIAN/conffiles
	find usr -type f | sort | xargs -d '\n' md5sum >DEBIAN/md5sums
	cat >DEBIAN/control <<-END
		Package: accelnode
		Version: $version
		Architecture: $arch
		Maintainer: $maintainer
		Installed-Size: $(find etc usr -type f -printf '%s\n' | awk '{ n += int($1 / 1024) + 1 } END { print n }')
		Depends: libc6, systemd | systemd-standalone-sysusers | systemd-sysusers
		Recommends: libusb-1.0-0
		Suggests: ffmpeg, opencl-icd
		Section: science
		Priority: optional
		Homepage: https://github.com/accelnode/accelnode
		Description: $summary
		$(sed 's/^/ /' "$here/files/description")
	END
	settle .
	dpkg-deb --root-owner-group -Zgzip -z6 --build . "$work/made/accelnode_${version}_$arch.deb" >/dev/null
}

rpm() {
	settle .
	rpmbuild -bb --quiet --target "$(echo "$arch" | sed 's/amd64/x86_64/; s/arm64/aarch64/')-linux" \
		-D "_topdir $work/rpmbuild" -D "_tmppath $work" -D "_dbpath $work/rpmdb" -D "_rpmdir $work/made" \
		-D '_build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' \
		-D "pack_tree $PWD" -D "pack_version $version" -D "pack_summary $summary" \
		-D "pack_description %(cat '$here/files/description')" "$here/accelnode.spec"
}

mkdir "$work/made"
(common "$work/common")
for binary; do
	arch=$(recorded "$binary" GOARCH)
	for format in tarball deb rpm; do
		cp -R "$work/common" "$work/tree"
		install -D -m 755 "$binary" "$work/tree/usr/bin/accelnode"
		(cd "$work/tree" && $format)
		rm -rf "$work/tree"
	done
done
cd "$work/made"
sha256sum accelnode* >SHA256SUMS
mv ./* "$out"
