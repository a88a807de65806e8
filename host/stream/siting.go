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
