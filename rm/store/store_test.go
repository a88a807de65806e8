package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/accelnode/accelnode/host/wire"
)

// A shelf is a store in a folder of its own.
type shelf struct {
	*Store
	t *testing.T
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refused checks that an error is of a kind, and has each phrase.
func refused(t *testing.T, err, kind error, phrases ...string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want %v", err, kind)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q does not say %q", err, phrase)
		}
	}
}

func newShelf(t *testing.T, c Config) *shelf {
	dir := t.TempDir()
	c.Dir, c.ColdDir = filepath.Join(dir, "store"), filepath.Join(dir, "cold")
	store, err := Open(c)
	check(t, err)
	s := &shelf{store, t}
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func (s *shelf) reopen() {
	check(s.t, s.Close())
	store, err := Open(s.config)
	check(s.t, err)
	s.Store = store
}

// noise returns random bytes, of which the first half compresses.
func noise(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	for i := 0; i < n/2; i += 1000 {
		clear(data[i:min(i+900, n/2)])
	}
	return data
}

func (s *shelf) put(name string, data []byte) Object {
	s.t.Helper()
	o, err := s.Put("ann", name, filepath.Ext(name), 0, bytes.NewReader(data))
	check(s.t, err)
	return o
}

func (s *shelf) open(name string) *Reader {
	s.t.Helper()
	r, err := s.Read("ann", name)
	check(s.t, err)
	return r
}

func (s *shelf) get(name string) ([]byte, error) {
	r := s.open(name)
	defer r.Close()
	var got bytes.Buffer
	err := r.Send(s.t.Context(), &got)
	return got.Bytes(), err
}

func (s *shelf) holds(name string, want []byte) {
	s.t.Helper()
	got, err := s.get(name)
	if check(s.t, err); !bytes.Equal(got, want) {
		s.t.Fatalf("%s: got %d bytes that differ from the %d wanted", name, len(got), len(want))
	}
}

func (s *shelf) files(hot, cold int) {
	s.t.Helper()
	a, _ := os.ReadDir(s.folder(false))
	b, _ := os.ReadDir(s.folder(true))
	if len(a) != hot || len(b) != cold {
		s.t.Fatalf("there are %d hot and %d cold files, want %d and %d", len(a), len(b), hot, cold)
	}
}

func (s *shelf) freeze() wire.Collected {
	s.t.Helper()
	done, err := s.Collect(s.t.Context(), wire.Any, time.Now().Add(time.Hour), false)
	check(s.t, err)
	return done
}

// flip changes a byte of a fragment on the disk.
func (s *shelf) flip(name string, i int64) {
	o, err := s.Find("ann", name)
	check(s.t, err)
	at := i*FragmentSize + 5
	if o.Cold {
		f, err := s.index.fragment(o.ID, i)
		check(s.t, err)
		at = f.offset + f.length/2
	}
	data, err := os.ReadFile(s.path(o.ID, o.Cold))
	check(s.t, err)
	data[at] ^= 0x10
	check(s.t, os.WriteFile(s.path(o.ID, o.Cold), data, 0o600))
}

func TestWhatIsPutComesBack(t *testing.T) {
	s := newShelf(t, Config{})
	sizes := []int{0, 1, FragmentSize - 1, FragmentSize, FragmentSize + 1, 17*FragmentSize + 12345}
	for i, n := range sizes {
		_, err := s.Put("ann", fmt.Sprint(n), "", 0, iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(noise(byte(i), n)))))
		check(t, err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, step := range []func(){func() {}, s.reopen, func() { s.freeze() }, s.reopen} {
		step()
		for i, n := range sizes {
			want, r := noise(byte(i), n), s.open(fmt.Sprint(n))
			s.holds(r.Name, want)
			for range min(n, 20) {
				at := random.IntN(n)
				got := make([]byte, random.IntN(min(n-at, 3*FragmentSize)+1))
				if _, err := r.Bytes(t.Context()).ReadAt(got, int64(at)); err != nil || !bytes.Equal(got, want[at:][:len(got)]) {
					t.Fatalf("%d bytes at %d of %d differ: %v", len(got), at, n, err)
				}
			}
			r.Close()
		}
	}
	s.files(0, len(sizes))
	if o, _ := s.Find("ann", fmt.Sprint(sizes[5])); o.ColdSize > o.Size*9/10 {
		t.Errorf("%d bytes were compressed to %d", o.Size, o.ColdSize)
	}
}

func TestReadersKeepWhatTheyOpened(t *testing.T) {
	s := newShelf(t, Config{})
	first, second := noise(1, 3*FragmentSize), noise(2, 1000)
	s.put("a", first)
	r := s.open("a")
	var readers sync.WaitGroup
	stop := make(chan struct{})
	for i := range 3 {
		readers.Go(func() {
			for got := make([]byte, 1000+i*FragmentSize); ; {
				if _, err := r.Bytes(t.Context()).ReadAt(got, 7); err != nil || !bytes.Equal(got, first[7:][:len(got)]) {
					t.Errorf("a read went wrong: %v", err)
					return
				}
				select {
				case <-stop:
					return
				case <-time.After(time.Millisecond):
				}
			}
		})
	}
	s.freeze()
	s.put("a", second)
	s.holds("a", second)
	check(t, s.Remove("ann", "a"))
	s.freeze()
	close(stop)
	readers.Wait()
	s.files(0, 1)
	r.Close()
	s.files(0, 0)
	if used, _ := s.Usage("ann"); used != 0 {
		t.Errorf("an empty store counts %d bytes", used)
	}
}

func TestOwnersHaveTheirOwnNames(t *testing.T) {
	s := newShelf(t, Config{})
	s.put(".. b", []byte("ann's"))
	_, err := s.Find("bob", ".. b")
	refused(t, err, ErrNotFound, "store:.. b")
	refused(t, s.Remove("bob", ".. b"), ErrNotFound)
	_, err = s.Put("bob", ".. b", "", 0, strings.NewReader("bob's"))
	check(t, err)
	s.holds(".. b", []byte("ann's"))
	for _, name := range []string{"", "../a", "a\nb", "\x1b[2J", "\xff", strings.Repeat("a", wire.MaxName+1)} {
		_, err := s.Put("ann", name, "", 0, strings.NewReader(""))
		refused(t, err, wire.ErrUsage)
	}
}

func TestAFailedPutChangesNothing(t *testing.T) {
	s := newShelf(t, Config{Quota: func(owner string) int64 { return map[string]int64{"ann": 1 << 20}[owner] }})
	old, large := noise(1, 500_000), noise(2, 600_000)
	s.put("a", old)
	before, _ := s.Usage("ann")
	_, err := s.Put("ann", "a", "", 0, io.MultiReader(bytes.NewReader(large[:300_000]), iotest.ErrReader(io.ErrUnexpectedEOF)))
	refused(t, err, io.ErrUnexpectedEOF)
	_, err = s.Put("ann", "a", "", 0, bytes.NewReader(large))
	refused(t, err, ErrQuota, "1.0 MiB")
	_, err = s.Put("ann", "a", "", int64(len(large)), iotest.ErrReader(io.ErrNoProgress))
	refused(t, err, ErrQuota)
	s.files(1, 0)
	if after, _ := s.Usage("ann"); after != before {
		t.Errorf("the usage went from %d to %d", before, after)
	}
	_, err = s.Put("bob", "a", "", 0, bytes.NewReader(large))
	check(t, err)
	s.reopen()
	s.holds("a", old)
	_, err = s.Put("ann", "b", "", 0, bytes.NewReader(large))
	refused(t, err, ErrQuota)
	check(t, s.Remove("ann", "a"))
	s.put("b", large)
}

func TestDamageIsNamed(t *testing.T) {
	s := newShelf(t, Config{})
	data := noise(1, 4*FragmentSize)
	s.put("cold", data)
	s.freeze()
	s.put("hot", data)
	for _, name := range []string{"hot", "cold"} {
		s.flip(name, 2)
		got, err := s.get(name)
		refused(t, err, ErrDamaged, "store:"+name, "fragment 2 (bytes 524288:786432)", "no recipe")
		if !bytes.HasPrefix(data[:2*FragmentSize], got) {
			t.Errorf("%s gave %d bytes before its damage", name, len(got))
		}
		r := s.open(name)
		_, err = r.Bytes(t.Context()).ReadAt(make([]byte, 10), 3*FragmentSize)
		check(t, err)
		r.Close()
	}
	refused(t, errors.New(strings.Join(s.freeze().Failures, "")), nil, "ann's store:hot was not moved", "damaged")
	s.files(1, 1)
	if done, _ := s.Collect(t.Context(), "ann", time.Time{}, true); len(done.Failures) != 2 || len(s.List("ann")) != 2 {
		t.Errorf("verifying gave %+v", done)
	}
}

func TestCollectionTakesOnlyStrays(t *testing.T) {
	s := newShelf(t, Config{})
	o := s.put("a", []byte("kept"))
	s.freeze()
	s.put("b", []byte("recent"))
	for _, path := range []string{s.path(newID(), false), s.path(newID(), true), s.path(o.ID, false), s.path("notes.txt", true)} {
		check(t, os.WriteFile(path, []byte("12345"), 0o600))
	}
	if done, err := s.Collect(t.Context(), "ann", time.Now().Add(-time.Hour), false); err != nil || done.Freed != 15 || done.Moved != 0 {
		t.Errorf("got %+v, %v", done, err)
	}
	s.files(1, 2)

	// A second store can share the cold folder.
	other, err := Open(Config{Dir: t.TempDir(), ColdDir: s.config.ColdDir})
	check(t, err)
	check(t, other.Close())
	s.holds("a", []byte("kept"))
}

// A crash during a move can leave both files, and the cold disk may then be absent.
func TestCollectionSparesWhatMayBeAnOnlyCopy(t *testing.T) {
	s := newShelf(t, Config{})
	id := s.put("x", []byte("bytes")).ID
	s.freeze()
	check(t, os.WriteFile(s.path(id, false), []byte("bytes"), 0o600))
	check(t, os.Rename(s.folder(true), s.folder(true)+".away"))
	s.reopen()
	s.files(1, 0)
	check(t, os.Rename(s.folder(true)+".away", s.folder(true)))
	s.reopen()
	s.files(0, 1)
}

func TestAStoreThatCannotBeTrustedIsRefused(t *testing.T) {
	s := newShelf(t, Config{})
	s.put("a-name", []byte("kept"))
	_, err := Open(s.config)
	refused(t, err, nil, "another process")
	path := filepath.Join(s.config.Dir, indexName)
	sound, err := os.ReadFile(path)
	check(t, err)
	check(t, s.index.update(func(tx indexTx) error { return tx.put(metaBucket, formatKey, format{Version: Version + 1}) }))
	check(t, s.Close())
	_, err = Open(s.config)
	refused(t, err, nil, "version 2")
	page := os.Getpagesize()
	for phrase, index := range map[string][]byte{
		"is damaged":       bytes.ReplaceAll(sound, []byte("a-name"), []byte("b-name")),
		"index is damaged": append(sound[:2*page:2*page], make([]byte, len(sound)-2*page)...),
		"missing or empty": nil,
	} {
		check(t, os.Remove(path))
		check(t, os.WriteFile(path, index, 0o600))
		_, err = Open(s.config)
		refused(t, err, nil, phrase)
		s.files(1, 0)
	}
}

func FuzzCutter(f *testing.F) {
	f.Add(uint32(300_000), uint32(100_000), uint32(70_000))
	f.Add(uint32(FragmentSize), uint32(0), uint32(FragmentSize))
	want := noise(1, 3*FragmentSize+10)
	f.Fuzz(func(t *testing.T, stop, again, step uint32) {
		got := make([]byte, len(want))
		c := cutter{emit: func(i int64, data []byte) error { copy(got[i*FragmentSize:], data); return nil }}
		end := int(stop) % len(want)
		_, err := c.Write(want[:end])
		check(t, errors.Join(err, c.flush()))
		from := int(again) % (end + 1)
		c.seek(int64(from))
		for piece := range slices.Chunk(want[from:], 1+int(step>>1)) {
			_, err := c.Write(piece)
			check(t, err)
		}
		if check(t, c.flush()); !bytes.Equal(got, want) || c.size() != int64(len(want)) {
			t.Error("the fragments differ from what was written")
		}
	})
}

func TestWritesLeaveRoomOnTheDisk(t *testing.T) {
	const mib = 1 << 20
	free := int64(3 * mib)
	s := newShelf(t, Config{disk: func(string) (int64, int64, error) { return 20 * mib, free, nil }})
	put := func(owner string, size int) error {
		_, err := s.Put(owner, "x", "", 0, bytes.NewReader(make([]byte, size)))
		return err
	}
	s.put("large", noise(1, mib))
	free = 2 * mib
	refused(t, put("ann", 1), ErrFull, "store:x", "must leave 2.0 MiB", "keep_free")
	check(t, put("bob", 1))
	free = mib
	refused(t, put("cy", 1), ErrFull, "has 1.0 MiB free")
	if done := s.freeze(); done.Moved > 0 || len(done.Failures) != 2 {
		t.Errorf("the collection did %+v", done)
	}
	s.config.KeepFree = mib / 2
	check(t, put("ann", 1))
	s.files(3, 0)
}
