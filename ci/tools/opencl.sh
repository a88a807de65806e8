#!/bin/sh
# Installs the OpenCL runtimes that the tests use: PoCL and Oclgrind from Debian,
# and Intel's CPU runtime from conda-forge, under .tools/opencl.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
prefix=$(cd "$here/../.." && pwd)/.tools/opencl

missing=
[ -e /etc/OpenCL/vendors/pocl.icd ] || missing="$missing pocl-opencl-icd"
[ -e /usr/lib/oclgrind/liboclgrind-rt-icd.so ] || missing="$missing oclgrind"
[ -z "$missing" ] || "$here/apt.sh" $missing

# Intel's runtime exists only for x86-64. The mark is made last, so that an
# interrupted install is repeated.
if [ "$(uname -m)" = x86_64 ] && [ ! -e "$prefix/installed" ]; then
	if ! command -v micromamba >/dev/null; then
		echo "$0: with micromamba on PATH, the kernels are also tested on Intel's OpenCL runtime; CI requires that" >&2
		exec test -z "${CI:-}"
	fi
	echo "installing intel-opencl-rt" >&2
	rm -rf "$prefix"
	micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge intel-opencl-rt
	touch "$prefix/installed"
fi
