#!/bin/sh
# Installs a version of golangci-lint as PREFIX/bin/golangci-lint. conda-forge's
# build takes seconds, and compiling it takes minutes.
set -eu
version=$1 prefix=$2

rm -rf "$prefix"
if command -v micromamba >/dev/null && [ "$(uname -m)" = x86_64 ]; then
	exec micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "golangci-lint=$version"
fi
GOBIN=$prefix/bin exec go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
