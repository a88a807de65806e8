// Package usage marks the errors that the caller's choice of names or options
// causes, as opposed to the contents of a file or the state of the machine.
package usage

import (
	"errors"
	"fmt"
)

// Err matches every error from Errorf.
var Err = errors.New("wrong usage")

type mistake string

func (m mistake) Error() string { return string(m) }
func (mistake) Unwrap() error   { return Err }

// Errorf returns an error that matches Err and reads as the message alone.
func Errorf(format string, args ...any) error { return mistake(fmt.Sprintf(format, args...)) }
