package wire

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Kind is a class of object.
type Kind string

// The kinds of object.
const (
	Stream      Kind = "stream" // a live stream
	Store       Kind = "store"  // a stored stream, script or pack
	Task        Kind = "task"   // a protected procedure
	Device      Kind = "device"
	Environment Kind = "environment" // of a process
	Job         Kind = "job"
)

var kinds = []Kind{Stream, Store, Task, Device, Environment, Job, Any}

// Any stands for every kind, owner or name in the object of a tag.
const Any = "*"

// MaxName is the most bytes in the name of an object or a user.
const MaxName = 255

// An Object names something on a node. Devices have no owner.
type Object struct {
	Kind  Kind   `json:"kind"`
	Owner string `json:"owner"`
	Name  string `json:"name"`
}

// ParseObject reads KIND:NAME or KIND:OWNER/NAME. The owner of the first form is user.
func ParseObject(text, user string) (Object, error) {
	kind, rest, _ := strings.Cut(text, ":")
	o := Object{Kind(strings.ToLower(kind)), user, rest}
	if o.Kind == Device {
		o.Owner = ""
	} else if owner, name, ok := strings.Cut(rest, "/"); ok {
		o.Owner, o.Name = owner, name
	}
	if !slices.Contains(kinds, o.Kind) || rest == "" || o.Owner == "" && o.Kind != Device {
		return o, Errorf(ErrUsage, "%q names no object; give KIND:NAME or KIND:OWNER/NAME, where KIND is one of %v", text, kinds)
	}
	return o, o.CheckPattern()
}

// String gives the form that ParseObject reads.
func (o Object) String() string {
	if o.Owner == "" {
		return string(o.Kind) + ":" + o.Name
	}
	return string(o.Kind) + ":" + o.Owner + "/" + o.Name
}

// Covers reports whether all that p stands for is among what o stands for.
func (o Object) Covers(p Object) bool {
	return (o.Kind == Any || o.Kind == p.Kind) && (o.Owner == Any || o.Owner == p.Owner) && (o.Name == Any || o.Name == p.Name)
}

// CheckPattern reports whether o is a legal object, in which any part may be Any.
func (o Object) CheckPattern() error {
	if !slices.Contains(kinds, o.Kind) {
		return Errorf(ErrUsage, "%.40q is not a kind of object; they are %v", o.Kind, kinds)
	}
	for _, name := range []string{cmp.Or(o.Owner, Any), o.Name} {
		if err := CheckName(name); err != nil && name != Any {
			return err
		}
	}
	return nil
}

// CheckName reports whether an object or a user can have the name.
func CheckName(name string) error {
	if name == "" || name == Any || len(name) > MaxName || !utf8.ValidString(name) ||
		strings.ContainsFunc(name, func(r rune) bool { return r == '/' || !unicode.IsPrint(r) }) {
		return Errorf(ErrUsage, "%.80q cannot be a name; give 1 to %d bytes of printable text with no /, other than *", name, MaxName)
	}
	return nil
}

// Rights are what a tag allows.
type Rights uint8

// The rights.
const (
	Read Rights = 1 << iota
	Write
	Execute
	AllRights = Read | Write | Execute
)

// ParseRights reads letters from rwx.
func ParseRights(text string) (r Rights, err error) {
	for _, letter := range strings.ReplaceAll(strings.ToLower(text), "-", "") {
		i := strings.IndexRune("rwx", letter)
		if i < 0 {
			r = 0
			break
		}
		r |= 1 << i
	}
	if r == 0 {
		return 0, Errorf(ErrUsage, "%q are not rights; give letters from rwx", text)
	}
	return r, nil
}

// String gives a form such as r-x.
func (r Rights) String() string {
	letters := []byte("rwx")
	for i := range letters {
		if r&(1<<i) == 0 {
			letters[i] = '-'
		}
	}
	return string(letters)
}
