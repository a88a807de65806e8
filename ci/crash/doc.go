// Package crash tests that a node's store survives kill -9, a loss of power and
// a full disk. It has only tests, which use the built program.
package crash
