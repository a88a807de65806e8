#!/bin/sh
# Installs the programs that `make bench` races against. conda-forge's FFmpeg is
# faster than Debian's, so it is used wherever micromamba is at hand.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
prefix=$(cd "$here/../.." && pwd)/.tools/peers

if ! /usr/bin/python3 -c 'import cv2, matplotlib, scipy' 2>/dev/null || ! command -v x264 >/dev/null || ! command -v clinfo >/dev/null; then
	"$here/apt.sh" ffmpeg x264 clinfo pocl-opencl-icd python3-scipy python3-opencv python3-matplotlib libopenblas0-pthread
fi
if command -v micromamba >/dev/null && [ ! -e "$prefix/installed" ]; then
	rm -rf "$prefix"
	micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge ffmpeg x264
	touch "$prefix/installed"
fi
