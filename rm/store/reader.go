package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/wire"
)

// cached is how many fragments a Reader keeps for reads of less than a whole one.
const cached = 8

var (
	errChecksum = errors.New("its checksum does not match")

	// buffers hold a fragment, compressed or not.
	buffers = sync.Pool{New: func() any { return new([maxCompressed]byte) }}
)

// A Reader reads an object, which stays whole until Close even if it is removed,
// replaced or moved. It is safe for concurrent use.
type Reader struct {
	// Object is as it was when it was opened.
	Object
	store *Store
	entry *entry
	label string
	// repaired counts the fragments that were computed again for this reader.
	repaired atomic.Int64
	borrower borrower

	mu       sync.Mutex
	file     *os.File
	fileCold bool
	recent   []cachedFragment // the latest comes last
}

type cachedFragment struct {
	number int64
	data   *[maxCompressed]byte
}

// Read opens an owner's object of a name, and notes that it is in use.
func (s *Store) Read(owner, name string) (*Reader, error) {
	s.sync()
	s.mu.Lock()
	e, err := s.named(owner, name)
	if err != nil {
		s.mu.Unlock()
		return nil, err
	}
	e.holders++
	s.mu.Unlock()
	s.touch(e)
	return s.newReader(e), nil
}

func (s *Store) touch(e *entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now().UTC(); now.Sub(e.Used) > time.Minute {
		_ = s.change(e, func(o *Object) { o.Used = now }) // at worst it goes cold early
	}
}

// peek opens an object for the store's own purposes.
func (s *Store) peek(id ID) (*Reader, error) {
	e, err := s.hold(id)
	if err != nil {
		return nil, err
	}
	return s.newReader(e), nil
}

// newReader takes over a hold on an entry.
func (s *Store) newReader(e *entry) *Reader {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &Reader{Object: e.Object, store: s, entry: e, label: "store:" + e.Name}
	if e.Name == "" {
		r.label = "the removed object " + string(e.ID)
	}
	return r
}

// Close ends the reading.
func (r *Reader) Close() {
	r.closeFile()
	r.store.release(r.entry)
}

func (r *Reader) closeFile() {
	_ = r.file.Close() // it was only read, if there is one
	for _, c := range r.recent {
		buffers.Put(c.data)
	}
	r.file, r.recent = nil, nil
	r.borrower.close()
}

func (r *Reader) fragments() int64 { return (r.Size + FragmentSize - 1) / FragmentSize }

func (r *Reader) length(i int64) int { return int(min(FragmentSize, r.Size-i*FragmentSize)) }

// open returns the file that has the object's bytes. The caller holds entry.place.
func (r *Reader) open() (*os.File, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil && r.fileCold == r.entry.Cold {
		return r.file, nil
	}
	_ = r.file.Close() // if there is one, the object has moved out of it
	var err error
	r.fileCold = r.entry.Cold
	r.file, err = os.Open(r.store.path(r.ID, r.fileCold))
	return r.file, err
}

// load fills data with a whole fragment from the disk, and checks it.
func (r *Reader) load(i int64, data []byte) error {
	r.entry.place.RLock()
	defer r.entry.place.RUnlock()
	if r.entry.Away {
		return errAway
	}
	f, err := r.store.index.fragment(r.ID, i)
	if err != nil {
		return err
	}
	file, err := r.open()
	switch {
	case err != nil:
	case r.entry.Cold:
		err = thaw(file, f, data)
	default:
		_, err = file.ReadAt(data, i*FragmentSize)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("its file is missing")
	case errors.Is(err, io.EOF):
		return errors.New("its file is cut short")
	case err == nil && xxh3.Hash(data) != f.sum:
		return errChecksum
	}
	return err
}

// fragment fills the start of buf with fragment number i, and returns that part.
// It repairs a damaged fragment if it can.
func (r *Reader) fragment(ctx context.Context, i int64, buf []byte) ([]byte, error) {
	data := buf[:r.length(i)]
	if ctx.Err() != nil {
		return data, context.Cause(ctx)
	}
	switch err := r.load(i, data); {
	case err == nil:
		return data, nil
	case errors.Is(err, errAway):
		return data, r.borrow(ctx, i, data)
	}
	return data, r.mend(ctx, i, data)
}

// readPart copies from an offset within a fragment, through the cache.
func (r *Reader) readPart(ctx context.Context, i int64, offset int, dst []byte) (int, error) {
	if turns := &r.borrower.turns; r.Away {
		turn := &turns[i%int64(len(turns))]
		turn.Lock()
		defer turn.Unlock()
	}
	r.mu.Lock()
	if at := slices.IndexFunc(r.recent, func(c cachedFragment) bool { return c.number == i }); at >= 0 {
		defer r.mu.Unlock()
		c := r.recent[at]
		r.recent = append(slices.Delete(r.recent, at, at+1), c)
		return copy(dst, c.data[offset:r.length(i)]), nil
	}
	r.mu.Unlock()
	buf, _ := buffers.Get().(*[maxCompressed]byte)
	data, err := r.fragment(ctx, i, buf[:])
	if err != nil {
		return 0, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recent = append(r.recent, cachedFragment{i, buf}); len(r.recent) > cached {
		buffers.Put(r.recent[0].data)
		r.recent = slices.Delete(r.recent, 0, 1)
	}
	return copy(dst, data[offset:]), nil
}

// Bytes returns the object's bytes, which can be read until ctx ends.
func (r *Reader) Bytes(ctx context.Context) *io.SectionReader {
	return io.NewSectionReader(bytesOf{ctx, r}, 0, r.Size)
}

type bytesOf struct {
	ctx context.Context
	*Reader
}

// ReadAt is asked only for bytes that there are.
func (b bytesOf) ReadAt(p []byte, offset int64) (done int, err error) {
	for done < len(p) {
		at := offset + int64(done)
		i, within := at/FragmentSize, int(at%FragmentSize)
		n := b.length(i)
		switch left := len(p) - done; {
		case within > 0 || left < n:
			n, err = b.readPart(b.ctx, i, within, p[done:])
		case b.away(): // all the whole ones come in one transfer
			n = max(n, left-left%FragmentSize)
			err = b.borrow(b.ctx, i, p[done:][:n])
		case b.Cold:
			n = max(n, min(left-left%FragmentSize, TransferSize))
			err = b.thawAll(b.ctx, i, p[done:][:n])
		default:
			_, err = b.fragment(b.ctx, i, p[done:])
		}
		if err != nil {
			return done, err
		}
		done += n
	}
	return done, nil
}

// Send writes the whole object to w. Nothing unchecked is written.
func (r *Reader) Send(ctx context.Context, w io.Writer) error {
	reading, writing := relay(w, r.Bytes(ctx), int(min(r.Size+1, relayBuffer)))
	if reading != nil {
		reading = fmt.Errorf("%s: %w", r.label, reading)
	}
	return cmp.Or(writing, reading)
}

// Input opens the object as the input of a job, for as long as ctx lasts, with
// the options of media. The caller closes the result before the Reader.
func (r *Reader) Input(ctx context.Context, raw string, salvage bool, reserve func(bytes int) error) (*media.Input, error) {
	switch {
	case r.Layout != nil:
		return media.OpenFrames(r.label, *r.Layout, r.Bytes(ctx))
	case r.Format == wire.Folder || r.Format == ".star":
		return nil, wire.Errorf(wire.ErrUsage, "%s is a pack or a script, so it is no input; give it as --pack or as the job", r.label)
	}
	opts := media.Options{Raw: raw, Salvage: salvage, Scratch: r.store.config.Scratch}
	if meter := r.store.config.Meter; meter != nil {
		opts.Meter = meter(r.Owner)
	}
	in, err := media.OpenBytes(ctx, r.label, r.Format, r.Bytes(ctx), opts, reserve)
	if errors.Is(err, media.ErrUsage) {
		err = wire.Errorf(wire.ErrUsage, "%v", err)
	}
	return in, err
}
