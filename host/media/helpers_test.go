package media_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
)

// childVariable makes the test binary a program that copies its first argument
// to the others.
const childVariable = "MEDIA_TEST_COPY"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		if err := convert(context.Background(), media.Options{}, os.Args[1], os.Args[2:]...); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// padded returns a view with gaps between its rows, as the engine's have.
func padded(e stream.Elem, box stream.Box) stream.View {
	wider := slices.Clone(box)
	if len(box) > 1 {
		wider[0].Hi += 3
	}
	return stream.NewView(e, wider).Sub(box)
}

// pump copies a source to writers, two outermost positions at a time.
func pump(ctx context.Context, src graph.Source, writers ...graph.Writer) error {
	l := src.Layout()
	for _, w := range writers {
		if err := w.Begin(l); err != nil {
			return err
		}
	}
	for at := 0; ; at += 2 {
		piece, n, err := fetch(ctx, src, stream.Span{Lo: at, Hi: at + 2})
		for _, w := range writers {
			if err == nil && n > 0 {
				err = w.Write(ctx, piece)
			}
		}
		if err != nil || n < 2 {
			return err
		}
	}
}

func fetch(ctx context.Context, src graph.Source, span stream.Span) (piece []stream.View, n int, err error) {
	l := src.Layout()
	for _, m := range l.Members {
		box := m.Type.Box()
		box[len(box)-1] = span
		piece = append(piece, padded(m.Type.Elem, box))
	}
	n = min(span.Hi, l.Members[0].Type.Outer().Size) - span.Lo
	if feed, ok := src.(graph.Feed); ok {
		n, err = feed.Next(ctx, piece)
	}
	for i, v := range piece {
		v.Box[len(v.Box)-1].Hi = span.Lo + n
		if reader, ok := src.(graph.Reader); ok && n > 0 && err == nil {
			err = reader.Read(ctx, i, v)
		}
	}
	return piece, n, err
}

func save(ctx context.Context, outs *media.Outputs, src graph.Source, paths ...string) error {
	defer outs.Abort()
	var writers []graph.Writer
	for _, path := range paths {
		w, err := outs.Create(path)
		if err != nil {
			return err
		}
		writers = append(writers, w)
	}
	if err := pump(ctx, src, writers...); err != nil {
		return err
	}
	return outs.Commit(ctx)
}

func store(t testing.TB, src graph.Source, paths ...string) error {
	return save(t.Context(), media.NewOutputs(media.Options{}), src, paths...)
}

func convert(ctx context.Context, opts media.Options, from string, to ...string) error {
	in, err := media.Open(ctx, from, opts)
	if err != nil {
		return err
	}
	defer in.Close()
	return save(ctx, media.NewOutputs(opts, in), in.Source(), to...)
}

// load reads a whole input, and returns its notes too.
func load(t testing.TB, path string, opts media.Options) (*media.Memory, string, error) {
	in, err := media.Open(t.Context(), path, opts)
	if err != nil {
		return nil, "", err
	}
	defer in.Close()
	m := new(media.Memory)
	if err = pump(t.Context(), in.Source(), m); err == nil {
		err = in.Check()
	}
	return m, strings.Join(in.Notes(), "\n"), err
}

func mustLoad(t testing.TB, path string) *media.Memory {
	t.Helper()
	m, _, err := load(t, path, media.Options{})
	must(t, err)
	return m
}

func open(t testing.TB, path string) *media.Input {
	t.Helper()
	in, err := media.Open(t.Context(), path, media.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, in.Close()) })
	return in
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got the error %v, want one line with %q", err, text)
	}
}

func wantBytes(t testing.TB, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Errorf("got %d bytes %.120q, want %d bytes %.120q", len(got), got, len(want), want)
	}
}

// wantFiles checks the names in the working folder.
func wantFiles(t testing.TB, want ...string) {
	t.Helper()
	got, err := filepath.Glob("*")
	must(t, err)
	if !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func put(t testing.TB, path string, data []byte) string {
	t.Helper()
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func get(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func pipe(t testing.TB) (r, w *os.File) {
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return r, w
}

func pathOf(f *os.File) string { return fmt.Sprintf("/dev/fd/%d", f.Fd()) }

// piped returns the path of a pipe that carries data.
func piped(t testing.TB, data []byte) string {
	r, w := pipe(t)
	go func() {
		_, _ = w.Write(data) // the reader may leave early
		_ = w.Close()
	}()
	return pathOf(r)
}

// bothWays runs a test on data as a file and as a pipe.
func bothWays(t *testing.T, name string, data []byte, test func(t *testing.T, path string)) {
	t.Helper()
	t.Run("file", func(t *testing.T) { test(t, put(t, filepath.Join(t.TempDir(), name), data)) })
	t.Run("pipe", func(t *testing.T) { test(t, piped(t, data)) })
}

// noise returns n random samples of a depth.
func noise(rng *rand.Rand, n, depth int) (b []byte) {
	for range n {
		v := rng.IntN(1 << depth)
		if b = append(b, byte(v)); depth > 8 {
			b = append(b, byte(v>>8))
		}
	}
	return b
}

// y4m returns a video of noise with one frame for each FRAME line's ending.
func y4m(tags string, samples, depth int, endings ...string) []byte {
	rng := rand.New(rand.NewPCG(1, 2))
	b := []byte("YUV4MPEG2 " + tags + "\n")
	for _, ending := range endings {
		b = append(append(b, "FRAME"+ending+"\n"...), noise(rng, samples, depth)...)
	}
	return b
}

func smallVideo() []byte { return y4m("W4 H2 F25:1 C420jpeg", 12, 8, "", "", "") }

// checkRegions compares random regions of a reader with the whole.
func checkRegions(t *testing.T, src graph.Source, whole *media.Memory) {
	t.Helper()
	reader, ok := src.(graph.Reader)
	if !ok {
		t.Fatalf("%T cannot be read by region", src)
	}
	rng := rand.New(rand.NewPCG(3, 4))
	for i, m := range src.Layout().Members {
		for range 8 {
			box := m.Type.Box()
			for d, s := range box {
				if rng.IntN(3) > 0 {
					a, b := rng.IntN(s.Hi), rng.IntN(s.Hi)
					box[d] = stream.Span{Lo: min(a, b), Hi: max(a, b) + 1}
				}
			}
			for _, v := range []stream.View{padded(m.Type.Elem, box), stream.NewView(m.Type.Elem, box)} {
				must(t, reader.Read(t.Context(), i, v))
				must(t, stream.Compare(whole.View(i), v, m.Type.Elem, 0))
			}
		}
	}
}

// sharedFolder is found before any test changes the working folder.
var sharedFolder, _ = filepath.Abs("../../../shared/media")

// sharedMedia lists files of the optional folder of test media.
func sharedMedia(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(sharedFolder, pattern))
	must(t, err)
	return paths
}
