package wire

import (
	"errors"
	"fmt"
	"strings"
)

// A Code is a class of error that survives the wire. Test for it with errors.Is.
type Code string //nolint:errname // it is a field of messages first

func (c Code) Error() string { return string(c) }

// The classes of error.
const (
	ErrUsage     Code = "wrong usage"
	ErrDenied    Code = "denied"    // no tag gives the right
	ErrMissing   Code = "missing"   // there is no such object
	ErrBusy      Code = "busy"      // a queue or a quota is full, or the node is stopping
	ErrCancelled Code = "cancelled" // someone ended the job
	ErrLost      Code = "lost"      // the connection broke
)

// An Error is a failure at the other end.
type Error struct {
	Code Code   `json:"code,omitempty"`
	Text string `json:"text"`
	// Ref, if positive, lets a client recognise an error of its own readers and
	// writers when that comes back as the error of the job.
	Ref int `json:"ref,omitempty"`
}

// Errorf returns an error of a class.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Text: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Text }

// Is makes the error match its code.
func (e *Error) Is(target error) bool { return target == e.Code }

// Portable returns an error as it crosses the wire: its class and its first
// line, so that no stack trace leaves a node. It returns nil for nil.
func Portable(err error) *Error {
	if err == nil {
		return nil
	}
	var e Error
	if inner, ok := errors.AsType[*Error](err); ok {
		e = *inner
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	e.Text = fmt.Sprintf("%.4000s", line)
	return &e
}
