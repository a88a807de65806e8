//go:build !amd64

package pixels

func (*Shuffle) vectors([]byte, [][]byte, int) int   { return 0 }
func (*Matrix) vectors(_, _ [][]byte, _, _ int) bool { return false }
func (*Levels) vectors(_, _ [][]byte, _, _ int) bool { return false }
