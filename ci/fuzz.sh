#!/bin/sh
# Runs each fuzz target in turn, for the time in the first argument. The second
# is a regular expression that picks targets, by "./PACKAGE FuzzNAME".
# An input that fails is left under the package's testdata, where it is a test.
cd "$(dirname "$0")/.." || exit
grep -r --include='*_test.go' --exclude-dir='.?*' -o '^func Fuzz[A-Za-z0-9]*' . | sed 's|/[^/]*:func | |' | sort | grep -E "${2:-.}" | {
	status=0
	while read -r package target; do
		echo "$package $target"
		go test -vet=off -run '^$' -fuzz "^$target\$" -fuzztime "$1" -fuzzminimizetime 100x "$package" </dev/null || status=1
	done
	exit $status
}
