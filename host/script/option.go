package script

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
)

// An OptionKind is the type of an option, which its default gives.
type OptionKind string

// The types of option.
const (
	Bool   OptionKind = "bool"
	Int    OptionKind = "int"
	Float  OptionKind = "float"
	String OptionKind = "string"
	// Any is the type of an option whose default is None or absent. Its value
	// is a number if it reads as one, and otherwise a string.
	Any OptionKind = "value"
)

// An Option is a parameter of main that follows the *.
type Option struct {
	Entry
	Kind     OptionKind `json:"kind"`
	Default  string     `json:"default"` // as a user would type it
	Required bool       `json:"required,omitempty"`
}

// Flag returns the option's name on a command line, without the dashes before it.
func (o Option) Flag() string { return strings.ReplaceAll(o.Name, "_", "-") }

// An OptionError is an option that is unknown, missing, or of the wrong type.
type OptionError struct{ Flag, Problem string }

func (e *OptionError) Error() string { return "--" + e.Flag + " " + e.Problem }

func newOption(e Entry, preset starlark.Value) (Option, error) {
	o := Option{Entry: e, Kind: Any, Required: preset == nil}
	switch v := preset.(type) {
	case nil, starlark.NoneType:
	case starlark.Bool:
		o.Kind, o.Default = Bool, strconv.FormatBool(bool(v))
	case starlark.Int:
		o.Kind, o.Default = Int, v.String()
	case starlark.Float:
		o.Kind, o.Default = Float, v.String()
	case starlark.String:
		o.Kind, o.Default = String, string(v)
	default:
		return o, fmt.Errorf("the default of option %q is a %s; use a number, a string, True, False or None", e.Name, v.Type())
	}
	return o, nil
}

// parse reads the option's value as a user typed it.
func (o Option) parse(text string) (starlark.Value, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	if b, err := strconv.ParseBool(word); err == nil && o.Kind == Bool {
		return starlark.Bool(b), nil
	}
	if n, err := strconv.Atoi(word); err == nil && (o.Kind == Int || o.Kind == Any) {
		return starlark.MakeInt(n), nil
	}
	if x, err := strconv.ParseFloat(word, 64); err == nil && (o.Kind == Float || o.Kind == Any) && math.Abs(x) <= math.MaxFloat64 {
		return starlark.Float(x), nil
	}
	takes, ok := map[OptionKind]string{Bool: "true or false", Int: "a whole number", Float: "a finite number"}[o.Kind]
	if !ok {
		return starlark.String(text), nil
	}
	return nil, &OptionError{o.Flag(), fmt.Sprintf("must be %s, not %q", takes, text)}
}

// arguments turns the options that were given into keyword arguments of main.
func (j *Job) arguments(given map[string]string) ([]starlark.Tuple, error) {
	var kwargs []starlark.Tuple
	known := map[string]bool{}
	for _, o := range j.Options {
		known[o.Name] = true
		text, ok := given[o.Name]
		if !ok && o.Required {
			return nil, &OptionError{o.Flag(), "has no default; give it a value"}
		}
		if !ok {
			continue
		}
		v, err := o.parse(text)
		if err != nil {
			return nil, err
		}
		kwargs = append(kwargs, starlark.Tuple{starlark.String(o.Name), v})
	}
	for name := range given {
		if !known[name] {
			return nil, &OptionError{name, "is not an option of " + j.Name}
		}
	}
	return kwargs, nil
}
