package graph_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

var gain = &task.Task{
	Name: "gain", In: []task.Port{{Name: "signal"}}, Out: []task.Port{{Name: "out"}},
	Params: []task.Param{{Name: "by", Default: task.Int(1), Min: 1, Max: 9}},
	Bind: func(c *task.Call) error {
		if c.In[0].Elem != stream.U8 {
			return c.Refuse(0, "u8", "insert a cast")
		}
		c.Read(stream.Pointwise(1))
		c.Write(c.In[0])
		return nil
	},
	Reference: func(*task.Call, *task.Tile) error { return nil },
}

func input(t testing.TB, g *graph.Graph, name string, e stream.Elem) graph.Stream {
	b, err := g.Input(name, stream.Single(stream.Array(e, 8)))
	if err != nil {
		t.Fatal(err)
	}
	return b.Streams[0]
}

func TestMistakesNameThePlaceAndTheRemedy(t *testing.T) {
	g := &graph.Graph{}
	narrow, wide, foreign := input(t, g, "a", stream.U8), input(t, g, "b", stream.U16), input(t, &graph.Graph{}, "c", stream.U8)
	apply := func(args task.Args, in ...graph.Stream) error { _, err := g.Apply(gain, args, in...); return err }
	for want, err := range map[string]error{
		`task "gain": port "signal" takes u8, but its stream is u16[x=8]; insert a cast`: apply(nil, wide),
		"by must be a whole number from 1 to 9, not 10":                                  apply(task.Args{"by": task.Int(10)}, narrow),
		`not "2"`:                    apply(task.Args{"by": task.Text("2")}, narrow),
		`no parameter "times"`:       apply(task.Args{"times": task.Int(2)}, narrow),
		`"signal" has no stream`:     apply(nil),
		"takes 1 streams, not 2":     apply(nil, narrow, narrow),
		"not belong to this graph":   apply(nil, foreign),
		"only a feedback stream can": g.Close(narrow, narrow),
		"name of its own":            g.Output("", graph.Single(narrow)),
	} {
		if err == nil || !strings.HasPrefix(err.Error(), "graph_test.go:") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func encoded(t testing.TB) []byte {
	g := &graph.Graph{At: "job.star:1"}
	state, err := g.Feedback(input(t, g, "in", stream.U8))
	if err != nil {
		t.Fatal(err)
	}
	out, err := g.Apply(gain, task.Args{"by": task.Int(3)}, state)
	if err != nil || g.Close(state, out[0]) != nil || g.Output("out", graph.Single(out[0])) != nil {
		t.Fatal(err)
	}
	data, err := g.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestDecodingRefusesOtherTasksAndVersions(t *testing.T) {
	data, changed := encoded(t), *gain
	changed.Version = "2"
	decode := func(data []byte, tasks ...*task.Task) error {
		_, err := graph.Decode(data, task.NewRegistry(tasks...))
		return err
	}
	for want, err := range map[string]error{
		`job.star:1: there is no task "gain"`: decode(data),
		"another version of task":             decode(data, &changed),
		"it has version 7":                    decode(bytes.Replace(data, []byte(`"version":1`), []byte(`"version":7`), 1), gain),
		"does not belong":                     decode(bytes.Replace(data, []byte(`[2,0]`), []byte(`[9,0]`), 1), gain),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzDecode checks that what decodes also encodes, to a fixed point.
func FuzzDecode(f *testing.F) {
	f.Add(encoded(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		for round := range 2 {
			g, err := graph.Decode(data, task.NewRegistry(gain))
			if err != nil && round == 0 {
				return
			} else if err != nil {
				t.Fatal(err)
			}
			again, err := g.Encode()
			if err != nil || round == 1 && !bytes.Equal(again, data) {
				t.Fatalf("%s became %s: %v", data, again, err)
			}
			data = again
		}
	})
}
