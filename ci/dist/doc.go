// Package dist holds what `make dist` packs, and the tests of the result. Those with
// the build tag "dist" are part of `make test`, and install nothing. Those with
// "release" are `make release-check`: they install the packages on hosts of their own.
package dist
