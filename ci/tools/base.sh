#!/bin/sh
# Installs what the tests lack: ffmpeg for other containers, and a C compiler
# with its headers for the race detector.
set -eu

missing=
command -v ffmpeg >/dev/null || missing="$missing ffmpeg"
echo '#include <stdlib.h>' | gcc -E - >/dev/null 2>&1 || missing="$missing gcc libc6-dev"
[ -z "$missing" ] || exec "$(dirname "$0")/apt.sh" $missing
