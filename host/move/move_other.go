//go:build !amd64

package move

// Fast copies the sheet.
func (s Sheet) Fast() { s.Plain() }
