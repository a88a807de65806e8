#!/bin/sh
# Installs what the tests lack: ffmpeg for other containers, the Python
# libraries that results are compared with, and a C compiler
# with its headers for the race detector.
set -eu

missing=
command -v ffmpeg >/dev/null || missing="$missing ffmpeg"
/usr/bin/python3 -c 'import numpy, scipy, PIL' 2>/dev/null || missing="$missing python3-numpy python3-scipy python3-pil"
echo '#include <stdlib.h>' | gcc -E - >/dev/null 2>&1 || missing="$missing gcc libc6-dev"
[ -z "$missing" ] || exec "$(dirname "$0")/apt.sh" $missing
