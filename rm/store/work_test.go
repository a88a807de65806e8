package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/plan"
)

const frames = 40

// program has an output of several members and one of a few bytes a frame.
var program, _ = json.Marshal(`
def main(video):
    old = delay(video, fill = "grey")
    return {"change": subtract(video, old), "cost": motion_search(video.y, old.y, block = 64, search = 1)[1]}
`)

func clip() []byte {
	data := []byte("YUV4MPEG2 W192 H128 F25:1 C420\n")
	for t := range frames {
		data = append(append(data, fmt.Sprintf("FRAME Xn=%d\n", t)...), noise(byte(t), 192*128*3/2)...)
	}
	return data
}

// run runs a recipe's program, which is a script, in small cells.
func run(ctx context.Context, r Recipe, inputs map[string]graph.Source, outputs map[string]graph.Writer) error {
	var text string
	if err := json.Unmarshal(r.Program, &text); err != nil {
		return err
	}
	job, err := script.Load(ctx, "job.star", strings.NewReader(text), kernels.Registry())
	if err != nil {
		return err
	}
	g, err := job.Graph(ctx, []stream.Layout{inputs["video"].Layout()}, nil)
	if err != nil {
		return err
	}
	config := rm.Config{On: []string{"cpu"}, Threads: 2, Sizes: plan.Sizes{Slab: 64 << 10}}
	_, err = rm.Open(config).Run(ctx, rm.Job{Graph: g, Inputs: inputs, Outputs: outputs, Select: r.Select})
	return err
}

// A workshop is a shelf with a clip, which counts the frames that it computes again.
type workshop struct {
	*shelf
	remade atomic.Int64
}

// A tap calls a function with the frames of each piece, before it is written.
type tap struct {
	graph.Writer
	see func(stream.Span) error
}

func (t tap) Write(ctx context.Context, piece []stream.View) error {
	if err := t.see(piece[0].Box[len(piece[0].Box)-1]); err != nil {
		return err
	}
	return t.Writer.Write(ctx, piece)
}

func newWorkshop(t *testing.T) *workshop {
	t.Setenv("ACCELNODE_CACHE", t.TempDir())
	s := &workshop{}
	s.shelf = newShelf(t, Config{Remake: func(ctx context.Context, r Recipe, in map[string]graph.Source, slot string, w graph.Writer) error {
		return run(ctx, r, in, map[string]graph.Writer{slot: tap{w, func(span stream.Span) error {
			s.remade.Add(int64(span.Len()))
			return nil
		}}})
	}})
	s.put("clip.y4m", clip())
	return s
}

func (s *workshop) prepare(input string, part graph.Selection, names map[string]string) (*Work, error) {
	o, err := s.Find("ann", input)
	check(s.t, err)
	outputs := map[string]Name{}
	for slot, name := range names {
		outputs[slot] = Name{"ann", name}
	}
	return s.Prepare(Recipe{program, map[string]Input{"video": {ID: o.ID}}, part}, outputs)
}

// make stores the output change, and returns its bytes.
func (s *workshop) make(name, input string, part graph.Selection) []byte {
	w, err := s.prepare(input, part, map[string]string{"change": name, "cost": name + " cost"})
	check(s.t, err)
	defer w.Close()
	b, err := w.Bind(s.t.Context(), nil)
	check(s.t, err)
	check(s.t, run(s.t.Context(), w.Job.Recipe, b.Inputs, b.Outputs))
	check(s.t, w.Commit(nil))
	data, err := s.get(name)
	check(s.t, err)
	return data
}

var part = graph.Selection{"t": {Lo: 3, Hi: 37}, "x": {Lo: 16, Hi: 192}}

func TestAnOutputIsReadByRegion(t *testing.T) {
	s := newWorkshop(t)
	s.make("out", "clip.y4m", part)
	path := t.TempDir() + "/clip.y4m"
	check(t, os.WriteFile(path, clip(), 0o600))
	file, err := media.Open(t.Context(), path, media.Options{})
	check(t, err)
	defer file.Close()
	want := &media.Memory{}
	check(t, run(t.Context(), Recipe{Program: program, Select: part}, map[string]graph.Source{"video": file.Source()}, map[string]graph.Writer{"change": want}))

	s.flip("out", 0) // frames that are not asked for are not read
	r := s.open("out")
	defer r.Close()
	in, err := r.Input(t.Context(), "", false, nil)
	check(t, err)
	if got, want := fmt.Sprint(in.Source().Layout()), fmt.Sprint(want.Layout()); got != want {
		t.Fatalf("the layout is %s, want %s", got, want)
	}
	for i, m := range want.Layout().Members {
		box := m.Type.Box()
		for d := range box {
			box[d].Lo = box[d].Hi / 3
		}
		a, b := stream.NewView(m.Type.Elem, box), stream.NewView(m.Type.Elem, box)
		check(t, errors.Join(in.Source().(graph.Reader).Read(t.Context(), i, a), want.Read(t.Context(), i, b)))
		if !bytes.Equal(a.Data, b.Data) {
			t.Errorf("member %s differs", m.Name)
		}
	}
	if s.remade.Load() != 0 {
		t.Error("the read touched the first fragment")
	}
}

func TestDamageIsComputedAgain(t *testing.T) {
	s := newWorkshop(t)
	first := s.make("first", "clip.y4m", part)
	second := s.make("second", "first", nil)
	last := int64(len(first) / FragmentSize)
	repairs := func(name string, want []byte, least, most int64) {
		t.Helper()
		s.remade.Store(0)
		s.holds(name, want)
		s.holds(name, want) // the repair has been written back
		if n := s.remade.Load(); n < least || n > most {
			t.Errorf("%d frames were computed again, want %d to %d", n, least, most)
		}
	}
	for _, step := range []func(){s.reopen, func() { s.freeze() }} {
		step()
		for _, i := range []int64{0, 2, last} {
			s.flip("first", i)
			repairs("first", first, 1, 9)
		}
		s.flip("first", 1)
		s.flip("second", 1)
		repairs("second", second, 16, 18)
		o, _ := s.Find("ann", "first")
		check(t, os.Remove(s.path(o.ID, o.Cold)))
		repairs("first", first, 34, 34)
	}

	// Another compressor has left a fragment of another length.
	o, _ := s.Find("ann", "first")
	f, err := s.index.fragment(o.ID, 1)
	check(t, err)
	f.length--
	check(t, s.index.update(func(tx indexTx) error { return tx.putFragments(o.ID, 1, []fragment{f}) }))
	if done, err := s.Collect(t.Context(), "ann", time.Time{}, true); err != nil || done.Repaired != 1 || done.Verified != 5 {
		t.Errorf("verifying gave %+v, %v", done, err)
	}
	repairs("first", first, 0, 0)
}

func TestARepairIsNeverAGuess(t *testing.T) {
	s := newWorkshop(t)
	s.make("out", "clip.y4m", nil)
	s.flip("out", 1)
	remake := s.config.Remake
	s.config.Remake = func(ctx context.Context, r Recipe, in map[string]graph.Source, slot string, w graph.Writer) error {
		r.Program = bytes.Replace(r.Program, []byte("(video, old)"), []byte("(old, video)"), 1)
		return remake(ctx, r, in, slot, w)
	}
	_, err := s.get("out")
	refused(t, err, ErrDamaged, "fragment 1 (bytes 262144:524288, in frames 7:15)", "differs from what was stored")
	s.config.Remake = remake
	s.put("clip.y4m", clip())
	_, err = s.get("out")
	refused(t, err, ErrDamaged, `input "video"`, "removed or replaced")
}

func TestASubmittedJobGoesOn(t *testing.T) {
	s := newWorkshop(t)
	want := s.make("whole", "clip.y4m", part)
	wantCost, err := s.get("whole cost")
	check(t, err)
	s.put("out", []byte("old"))
	w, err := s.prepare("clip.y4m", part, map[string]string{"change": "out", "cost": "cost"})
	check(t, err)
	check(t, w.Submit("job-1", "ann", []byte(`"waiting"`)))
	check(t, s.Remove("ann", "clip.y4m"))

	var starts []int
	for _, end := range []int{0, 20, 30, frames} {
		if end == 0 {
			w.Close()
			continue
		}
		s.freeze()
		s.holds("out", []byte("old"))
		s.reopen()
		pending := s.Pending()
		if len(pending) != 1 || pending[0].Job.ID != "job-1" {
			t.Fatalf("the pending jobs are %v", pending)
		}
		if end == frames { // the disk has lost the end of what was saved
			check(t, os.Truncate(s.path(pending[0].Job.Drafts["change"].ID, false), 3*FragmentSize+9))
		}
		w := pending[0]
		b, err := w.Bind(t.Context(), nil)
		check(t, err)
		starts = append(starts, b.Select["t"].Lo)
		// Both outputs come to one frame, however far apart they are on the way.
		check(t, run(t.Context(), Recipe{Program: program, Select: narrow(b.Select, stream.Dim{Name: "t", Scale: 1}, stream.Span{Hi: end})}, b.Inputs, b.Outputs))
		if end == frames {
			check(t, w.Commit([]byte(`"done"`)))
		}
		w.Close()
	}
	// Each run repeats the last frame that was begun. Three fragments hold 23 frames and a part.
	if want := []int{3, 19, 26}; !slices.Equal(starts, want) {
		t.Errorf("the runs began at frames %v, want %v", starts, want)
	}
	s.reopen()
	s.holds("out", want)
	s.holds("cost", wantCost)
	if a, b := s.open("out"), s.open("whole"); fmt.Sprint(a.Layout, a.Origin) != fmt.Sprint(b.Layout, b.Origin) {
		t.Errorf("the layout is %v, want %v", a.Layout, b.Layout)
	}
	if ended, err := s.Ended(); err != nil || len(ended) != 1 || string(ended[0].Status) != `"done"` || len(s.Pending()) > 0 {
		t.Errorf("the ended jobs are %v, %v", ended, err)
	}
	s.files(2, 2)
}

func TestAJobThatFailsLeavesNothing(t *testing.T) {
	s := newWorkshop(t)
	for phrase, names := range map[string]map[string]string{"an input": {"change": "clip.y4m"}, "twice": {"change": "a", "cost": "a"}} {
		_, err := s.prepare("clip.y4m", nil, names)
		refused(t, err, wire.ErrUsage, phrase)
	}
	s.config.Quota = func(string) int64 { return 2 << 20 }
	for i := range keptJobs + 1 {
		w, err := s.prepare("clip.y4m", nil, map[string]string{"change": "out"})
		check(t, err)
		check(t, w.Submit(fmt.Sprint(i), "ann", []byte("0")))
		if i == 0 {
			b, err := w.Bind(t.Context(), nil)
			check(t, err)
			refused(t, run(t.Context(), w.Job.Recipe, b.Inputs, b.Outputs), ErrQuota, "store:out")
		}
		check(t, w.Abandon([]byte("1")))
		w.Close()
	}
	s.files(1, 0)
	s.reopen()
	if ended, err := s.Ended(); err != nil || len(ended) != keptJobs || ended[0].ID != "1" || len(s.Pending()) > 0 {
		t.Errorf("%d jobs are on record: %v", len(ended), err)
	}
	if names := slices.Collect(maps.Keys(s.names)); len(names) != 1 {
		t.Errorf("the names are %v", names)
	}
}
