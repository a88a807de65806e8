package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// An Operand is a stream or, if Number is not empty, a number.
type Operand struct {
	Stream graph.Stream
	Number string
}

// Of returns a stream as an operand.
func Of(s graph.Stream) Operand { return Operand{Stream: s} }

// Int returns a whole number as an operand.
func Int(n int64) Operand { return Operand{Number: strconv.FormatInt(n, 10)} }

// Float returns a number as an operand that makes the result a float.
func Float(x float64) Operand {
	text := strconv.FormatFloat(x, 'g', -1, 64)
	if strings.Trim(text, "-0123456789") == "" {
		text += ".0"
	}
	return Operand{Number: text}
}

// Apply adds one operation to a graph, as a call of evaluate. An operand that
// is itself a result of that task is not read: its steps join the new program,
// where equal steps appear once. The earlier call then runs only if something
// else reads it.
func Apply(g *graph.Graph, evaluate *task.Task, op string, operands ...Operand) (graph.Stream, error) {
	m := merge(evaluate, op, operands)
	if len(m.program) > MaxSteps || len(m.inputs) > MaxInputs {
		m = merge(nil, op, operands)
	}
	out, err := g.Apply(evaluate, task.Args{Param: task.Text(m.program.String())}, m.inputs...)
	if err != nil {
		return graph.Stream{}, err
	}
	return out[0], nil
}

// Keep returns a result of Apply as one that later expressions read, rather than
// take in. That suits a costly value which several results use.
func Keep(s graph.Stream) (graph.Stream, error) {
	n := s.Node
	out, err := s.Graph().Apply(n.Call.Task, task.Args{Param: n.Call.Args[Param], KeepParam: task.Int(1)}, n.In...)
	if err != nil {
		return graph.Stream{}, err
	}
	return out[0], nil
}

// A merger gathers a program and its inputs. Its methods return operands.
type merger struct {
	program Program
	inputs  []graph.Stream
}

// merge takes in the programs of those operands that come from the given task.
func merge(from *task.Task, op string, operands []Operand) *merger {
	m, last := &merger{}, Step{Op: op}
	for _, o := range operands {
		arg := o.Number
		switch n := o.Stream.Node; {
		case arg != "":
		case n != nil && n.Call != nil && n.Call.Task == from && !kept(n):
			arg = m.include(n)
		default:
			arg = m.input(o.Stream)
		}
		last.Args = append(last.Args, arg)
	}
	m.program = append(m.program, last)
	return m
}

// kept reports whether a result is to be read rather than computed again. That goes
// for a long program that another task reads anyway, or else each round of a loop
// would repeat all those before it. Only a float or a cast is cut off like that, since
// its type says all that is known of its range.
func kept(n *graph.Node) bool {
	const few = 8
	if len(n.After) > 0 || n.Call.Int(KeepParam) != 0 {
		return true
	}
	if !n.IsRead() {
		return false
	}
	program := programOf(n)
	_, cast := ParseType(program[len(program)-1].Op)
	return len(program) > few && (cast || n.Types[0].Elem.Kind == stream.Float)
}

func programOf(n *graph.Node) Program {
	program, _ := Parse(n.Call.Text(Param), len(n.In)) // the task has accepted it
	return program
}

func (m *merger) include(n *graph.Node) string {
	program := programOf(n)
	results, before := make([]string, len(program)), len(m.program)
	for i, s := range program {
		for j, arg := range s.Args {
			if k, ok := Ref(arg, InputMark); ok {
				s.Args[j] = m.input(n.In[k])
			} else if k, ok := Ref(arg, StepMark); ok {
				s.Args[j] = results[k]
			}
		}
		results[i] = m.step(s, before)
	}
	return results[len(results)-1]
}

func (m *merger) input(s graph.Stream) string {
	if !slices.Contains(m.inputs, s) {
		m.inputs = append(m.inputs, s)
	}
	return InputMark + strconv.Itoa(slices.Index(m.inputs, s))
}

// step looks for s among the first steps only, since those of one program differ already.
func (m *merger) step(s Step, first int) string {
	i := slices.IndexFunc(m.program[:first], s.equal)
	if i < 0 {
		i, m.program = len(m.program), append(m.program, s)
	}
	return StepMark + strconv.Itoa(i)
}
