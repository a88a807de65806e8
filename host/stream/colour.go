package stream

import "strings"

// Siting returns where a video's Y4M tags put a chroma sample among the pixels
// that it covers: "center", "left" or "topleft".
func (l Layout) Siting() string {
	name, ok := l.Tag("C")
	if !ok {
		name, _ = l.Tag("XYSCSS=")
	}
	switch name = strings.ToLower(name); {
	case name == "420paldv":
		return "topleft"
	case name == "420mpeg2", strings.HasPrefix(name, "422"), strings.HasPrefix(name, "411"):
		return "left"
	default:
		return "center"
	}
}

// MatrixTag is followed by FFmpeg's name for the colour matrix that a container states.
const MatrixTag = "matrix="

// A Matrix holds the weights of red and blue in luma.
type Matrix struct{ Red, Blue float64 }

// The usual matrices.
var (
	BT601  = Matrix{0.299, 0.114}
	BT709  = Matrix{0.2126, 0.0722}
	BT2020 = Matrix{0.2627, 0.0593}
)

// Matrix returns the one that a video's tags name. Y4M names none, and FFmpeg then takes BT.601.
func (l Layout) Matrix() Matrix {
	switch name, _ := l.Tag(MatrixTag); name {
	case "bt709":
		return BT709
	case "bt2020nc", "bt2020c":
		return BT2020
	case "smpte240m":
		return Matrix{0.212, 0.087}
	case "fcc":
		return Matrix{0.30, 0.11}
	}
	return BT601
}
