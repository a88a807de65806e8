package script

import (
	"regexp"
	"strings"
)

// A docstring is a summary line, free text, and sections of entries:
//
//	Options:
//	    block: the side of a block,
//	        continued further in.
type docstring struct {
	summary, body   string
	params, outputs []Entry
}

func parseDoc(text string) docstring {
	d := docstring{outputs: []Entry{}}
	isEntry := regexp.MustCompile(`^([\pL_][\pL\d_]*)\s*:\s*(.*)$`)
	var (
		prose   []string
		section *[]Entry
		indent  int // of the section's first entry; 0 before it
	)
	for raw := range strings.Lines(text) {
		raw = strings.ReplaceAll(raw, "\t", "        ")
		line := strings.TrimSpace(raw)
		depth := len(raw) - len(strings.TrimLeft(raw, " ")) + 1
		heading := strings.ToLower(line)
		entry := isEntry.FindStringSubmatch(line)
		switch {
		case heading == "inputs:" || heading == "options:" || heading == "args:":
			section, indent = &d.params, 0
		case heading == "outputs:" || heading == "returns:":
			section, indent = &d.outputs, 0
		case section != nil && line == "":
		case section != nil && indent > 0 && depth > indent:
			(*section)[len(*section)-1].Doc += " " + line
		case section != nil && entry != nil && depth >= indent:
			*section, indent = append(*section, Entry{Name: entry[1], Doc: entry[2]}), depth
		default:
			section, prose = nil, append(prose, line)
		}
	}
	d.summary, d.body, _ = strings.Cut(strings.TrimSpace(strings.Join(prose, "\n")), "\n")
	d.body = strings.TrimSpace(d.body)
	return d
}

// find returns the text of the named entry, or nothing.
func find(entries []Entry, name string) string {
	for _, e := range entries {
		if e.Name == name {
			return e.Doc
		}
	}
	return ""
}

// OutputDoc returns what the docstring says of an output.
func (j *Job) OutputDoc(name string) string { return find(j.Outputs, name) }
