package pack

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/accelnode/accelnode/host/textfile"
)

// A document is a manifest being read. It keeps the first mistake, so that the
// code that reads it needs no checks.
type document struct {
	file   string
	lines  map[string]int // by path, such as /task/0/name
	tables []*table
	err    error
}

// A table is a TOML table. The keys that are asked for are the ones it may have.
type table struct {
	doc    *document
	path   string
	values map[string]any
	known  []string
}

// parse returns the top table of a manifest, with every key in lower case.
func parse(file, text string) (*table, error) {
	d := &document{file: file, lines: map[string]int{"": 1}}
	values := map[string]any{}
	if err := textfile.TOML(file, string(d.index(text)), &values); err != nil {
		return nil, err
	}
	return d.table("", values), nil
}

// index notes the line of each key, and returns text with its keys in lower
// case. It stops at what the decoder then reports: a syntax error, or too long a text.
func (d *document) index(text string) []byte {
	x := indexer{document: d, text: []byte(text), lengths: map[string]int{}, line: 1}
	var p unstable.Parser
	p.Reset([]byte(text))
	for section := ""; len(text) <= textfile.MaxTOML && p.NextExpression(); {
		if n := p.Expression(); n.Kind == unstable.KeyValue {
			x.value(x.key(section, n), n.Value())
		} else {
			section = x.key("", n)
		}
	}
	return x.text
}

type indexer struct {
	*document
	text         []byte
	lengths      map[string]int // of the arrays of tables so far
	offset, line int            // of the last key
}

// maxPath is far past the path of any key that a manifest may have. Deeper ones
// are not noted, since their paths would grow with the square of the depth.
const maxPath = 256

// key returns the path of a heading or an assignment.
func (x *indexer) key(path string, n *unstable.Node) string {
	for parts := n.Key(); len(path) < maxPath && parts.Next(); {
		part := parts.Node()
		start := int(part.Raw.Offset)
		x.line, x.offset = x.line+bytes.Count(x.text[x.offset:start], []byte("\n")), start
		raw := x.text[start:][:part.Raw.Length]
		copy(raw, bytes.ToLower(raw))
		path += "/" + strings.ToLower(string(part.Data))
		x.note(path)
		if n.Kind == unstable.ArrayTable && parts.IsLast() {
			x.lengths[path]++
		}
		if length := x.lengths[path]; length > 0 {
			path += "/" + strconv.Itoa(length-1)
			x.note(path)
		}
	}
	return path
}

func (x *indexer) note(path string) {
	if x.lines[path] == 0 {
		x.lines[path] = x.line
	}
}

func (x *indexer) value(path string, n *unstable.Node) {
	for i, items := 0, n.Children(); len(path) < maxPath && items.Next(); i++ {
		if item := items.Node(); n.Kind == unstable.InlineTable {
			x.value(x.key(path, item), item.Value())
			x.note(path)
		} else {
			x.value(path+"/"+strconv.Itoa(i), item)
		}
	}
}

func (d *document) table(path string, values map[string]any) *table {
	t := &table{doc: d, path: path, values: values}
	d.tables = append(d.tables, t)
	return t
}

// finish returns the first mistake. An unknown key comes before all others,
// since a misspelling also makes a key go missing.
func (d *document) finish() error {
	for _, t := range d.tables {
		for _, key := range slices.Sorted(maps.Keys(t.values)) {
			if !slices.Contains(t.known, key) {
				return fmt.Errorf("%s: unknown key %q; the keys here are %s", t.at(key), key, strings.Join(t.known, ", "))
			}
		}
	}
	return d.err
}

// at gives the file and line of a key, or of the table if it lacks the key.
func (t *table) at(key string) string {
	path := t.path + "/" + key
	for t.doc.lines[path] == 0 {
		path = path[:strings.LastIndex(path, "/")]
	}
	return fmt.Sprintf("%s:%d", t.doc.file, t.doc.lines[path])
}

func (t *table) fail(key, format string, args ...any) {
	if t.doc.err == nil {
		t.doc.err = fmt.Errorf("%s: %w", t.at(key), fmt.Errorf(format, args...))
	}
}

// check records err, if there is one, against a key.
func (t *table) check(key string, err error) {
	if err != nil {
		t.fail(key, "%s: %w", key, err)
	}
}

// get returns the value of a key, or nil.
func (t *table) get(key string) any {
	if !slices.Contains(t.known, key) {
		t.known = append(t.known, key)
	}
	return t.values[key]
}

func (t *table) has(key string) bool { return t.get(key) != nil }

// list returns the items of an array. A lone value is a list of one.
func (t *table) list(key string) []any {
	switch v := t.get(key).(type) {
	case nil:
		return nil
	case []any:
		return v
	default:
		return []any{v}
	}
}

// as returns a value of a key as a T, which wants describes.
func as[T any](t *table, key string, value any, wants string) T {
	v, ok := value.(T)
	if !ok && value != nil {
		t.fail(key, "%s takes %s, not %s", key, wants, show(value))
	}
	return v
}

func show(value any) string {
	switch v := value.(type) {
	case string:
		return strconv.Quote(v)
	case []any:
		return "a list"
	case map[string]any:
		return "a table"
	default:
		return fmt.Sprint(v)
	}
}

func (t *table) text(key string) string { return as[string](t, key, t.get(key), "a string in quotes") }
func (t *table) flag(key string) bool   { return as[bool](t, key, t.get(key), "true or false") }
func (t *table) whole(key string) int   { return int(as[int64](t, key, t.get(key), "a whole number")) }

func (t *table) number(key string) float64 {
	if n, ok := t.get(key).(int64); ok {
		return float64(n)
	}
	return as[float64](t, key, t.get(key), "a number")
}

// word returns which of some words a key has, in any case, or -1 if it is absent.
func (t *table) word(key string, words ...string) int {
	i := slices.Index(words, strings.ToLower(t.text(key)))
	if i < 0 && t.has(key) {
		t.fail(key, "%s takes one of %s, not %s", key, strings.Join(words, ", "), show(t.get(key)))
	}
	return i
}

func (t *table) texts(key string) (texts []string) {
	for _, v := range t.list(key) {
		texts = append(texts, as[string](t, key, v, "strings in quotes"))
	}
	return texts
}

// tables returns the tables of an array, or a lone table.
func (t *table) tables(key string) (tables []*table) {
	_, isArray := t.get(key).([]any)
	for i, v := range t.list(key) {
		path := t.path + "/" + key
		if isArray {
			path += "/" + strconv.Itoa(i)
		}
		tables = append(tables, t.doc.table(path, as[map[string]any](t, key, v, "tables")))
	}
	return tables
}
