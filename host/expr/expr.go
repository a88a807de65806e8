// Package expr builds arithmetic on streams. However many steps an expression
// has, it is one call of the task "evaluate", whose program is a parameter.
//
// A program is steps with semicolons between them, and the last gives the
// result. A step is an operation and its operands: $N is input N, #N is the
// result of step N, and anything else is a number. So a*0.5 + b, as bytes, is
//
//	mul $0 0.5; add #0 $1; u8 #1
//
// This package knows only that form. The task defines the operations and their
// types. It keeps no state.
package expr

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The names of the task and of its parameters.
const (
	TaskName  = "evaluate"
	Param     = "program"
	KeepParam = "keep"
)

// The limits on one program. Apply splits a longer expression among several calls.
const (
	MaxSteps  = 256
	MaxInputs = 32
)

// The marks before the number of an input, and of a step.
const (
	InputMark = "$"
	StepMark  = "#"
)

// A Step is an operation and the text of its operands.
type Step struct {
	Op   string
	Args []string
}

// A Program is steps that each use only the steps before them.
type Program []Step

// Ref returns the number in an operand that starts with mark.
func Ref(arg, mark string) (int, bool) {
	digits, marked := strings.CutPrefix(arg, mark)
	if !marked {
		return 0, false
	}
	n, err := strconv.ParseUint(digits, 10, 16)
	return int(n), err == nil
}

// Parse reads a program that has the given number of inputs.
func Parse(text string, inputs int) (Program, error) {
	if inputs > MaxInputs {
		return nil, fmt.Errorf("it has %d inputs, past the limit of %d", inputs, MaxInputs)
	}
	var p Program
	for line := range strings.SplitSeq(text, ";") {
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		if len(p) == MaxSteps {
			return nil, fmt.Errorf("its program has more than the limit of %d steps", MaxSteps)
		}
		for _, arg := range words[1:] {
			if n, ok := Ref(arg, InputMark); ok && n >= inputs {
				return nil, fmt.Errorf("step %d uses %s, but there are %d inputs, counted from 0", len(p), arg, inputs)
			}
			if n, ok := Ref(arg, StepMark); ok && n >= len(p) {
				return nil, fmt.Errorf("step %d uses %s, which does not come before it", len(p), arg)
			}
		}
		p = append(p, Step{words[0], words[1:]})
	}
	if len(p) == 0 {
		return nil, errors.New("its program is empty; give steps such as add $0 1")
	}
	return p, nil
}

func (s Step) equal(t Step) bool { return s.Op == t.Op && slices.Equal(s.Args, t.Args) }

// String gives the text that Parse reads.
func (p Program) String() string {
	lines := make([]string, len(p))
	for i, s := range p {
		lines[i] = s.Op + " " + strings.Join(s.Args, " ")
	}
	return strings.Join(lines, "; ")
}
