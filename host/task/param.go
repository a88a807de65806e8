package task

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A ValueKind is the type of a parameter.
type ValueKind string

// The types of parameter.
const (
	IntKind   ValueKind = "int"
	FloatKind ValueKind = "float"
	TextKind  ValueKind = "string"
)

// A Value is the value of a parameter. Kind says which field holds it.
type Value struct {
	Kind  ValueKind `json:"kind"`
	Int   int       `json:"int,omitempty"`
	Float float64   `json:"float,omitempty"`
	Text  string    `json:"text,omitempty"`
}

// Int returns a whole number as a Value.
func Int(n int) Value { return Value{Kind: IntKind, Int: n} }

// Float returns a number as a Value.
func Float(x float64) Value { return Value{Kind: FloatKind, Float: x} }

// Text returns a string as a Value.
func Text(s string) Value { return Value{Kind: TextKind, Text: s} }

// String gives the value as a script would write it.
func (v Value) String() string {
	switch v.Kind {
	case IntKind:
		return strconv.Itoa(v.Int)
	case FloatKind:
		return strconv.FormatFloat(v.Float, 'g', -1, 64)
	default:
		return strconv.Quote(v.Text)
	}
}

// Args are the values of parameters, by name.
type Args map[string]Value

// A Param is a setting of a task that is fixed when the graph is built.
type Param struct {
	Name    string `json:"name"`
	Doc     string `json:"doc"`
	Default Value  `json:"default"` // also gives the type
	// Min and Max bound a whole number, unless both are 0.
	Min int `json:"min,omitempty"`
	Max int `json:"max,omitempty"`
	// Choices, if there are any, are the only values allowed.
	Choices []Value `json:"choices,omitempty"`
	// OrNumber lets a string parameter take a number too, as its text.
	OrNumber bool `json:"or_number,omitempty"`
}

// Allowed describes the values that p takes.
func (p Param) Allowed() string {
	switch {
	case len(p.Choices) > 0:
		words := make([]string, len(p.Choices))
		for i, c := range p.Choices {
			words[i] = c.String()
		}
		return "one of " + strings.Join(words, ", ")
	case p.Min != 0 || p.Max != 0:
		return fmt.Sprintf("a whole number from %d to %d", p.Min, p.Max)
	case p.Default.Kind == IntKind:
		return "a whole number"
	case p.Default.Kind == FloatKind:
		return "a finite number"
	case p.OrNumber:
		return "a number or a string"
	default:
		return "a string"
	}
}

// A ParamError is a value that a parameter does not take.
type ParamError struct {
	Param Param
	Value Value
	// Want says what it must be, where only Bind can tell.
	Want string
}

func (e *ParamError) Error() string {
	return fmt.Sprintf("%s must be %s, not %v", e.Param.Name, cmp.Or(e.Want, e.Param.Allowed()), e.Value)
}

// complete checks given against params and adds the defaults.
func complete(params []Param, given Args) (Args, error) {
	args := make(Args, len(params))
	names := make([]string, len(params))
	for i, p := range params {
		v, ok := given[p.Name]
		if !ok {
			v = p.Default
		}
		if v.Kind == IntKind && p.Default.Kind == FloatKind {
			v = Float(float64(v.Int))
		}
		if p.OrNumber && v.Kind != TextKind {
			v = Text(v.String())
		}
		if v.Kind != p.Default.Kind || math.IsNaN(v.Float) || math.IsInf(v.Float, 0) ||
			len(p.Choices) > 0 && !slices.Contains(p.Choices, v) ||
			(p.Min != 0 || p.Max != 0) && (v.Int < p.Min || v.Int > p.Max) {
			return nil, &ParamError{Param: p, Value: v}
		}
		args[p.Name], names[i] = v, p.Name
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, ok := args[name]; !ok {
			return nil, fmt.Errorf("it has no parameter %q; its parameters are [%s]", name, strings.Join(names, ", "))
		}
	}
	return args, nil
}
