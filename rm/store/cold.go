package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"
)

// maxCompressed bounds what a fragment compresses to, at worst.
const maxCompressed = FragmentSize + 4<<10

// Making these fails only on wrong options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(FragmentSize), zstd.WithAllLitEntropyCompression(true))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(FragmentSize))
		return d
	})
)

// thaw fills data with a fragment of a cold file.
func thaw(file *os.File, f fragment, data []byte) error {
	if f.length < 0 || f.length > maxCompressed {
		return errors.New("the index has a wrong length for it")
	}
	buf, _ := buffers.Get().(*[maxCompressed]byte)
	defer buffers.Put(buf)
	if _, err := file.ReadAt(buf[:f.length], f.offset); err != nil {
		return err
	}
	// The decoder's fast path writes a little past the end, so it cannot have data itself.
	out, _ := buffers.Get().(*[maxCompressed]byte)
	defer buffers.Put(out)
	got, err := decoder().DecodeAll(buf[:f.length], out[:0])
	if err != nil || len(got) != len(data) {
		return errors.New("it does not decompress")
	}
	copy(data, got)
	return nil
}

// thawAll fills data with whole fragments from number first on, on all cores, since
// one decompresses more slowly than a disk writes.
func (r *Reader) thawAll(ctx context.Context, first int64, data []byte) error {
	parts := slices.Collect(slices.Chunk(data, FragmentSize))
	failures := make([]error, len(parts))
	var thawing sync.WaitGroup
	for i, part := range parts {
		thawing.Go(func() { failures[i] = r.load(first+int64(i), part) })
	}
	thawing.Wait()
	for i, failure := range failures { // in order, so that one repair serves for a run of them
		if failure != nil {
			if _, err := r.fragment(ctx, first+int64(i), parts[i]); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

// freeze moves an object to the cold folder, and returns its size there. Readers
// go on meanwhile. The caller holds Store.collecting.
func (r *Reader) freeze(ctx context.Context) (int64, error) {
	s, e := r.store, r.entry
	size, err := r.compress(ctx)
	if err != nil {
		_ = os.Remove(s.path(r.ID, true)) // or else the next collection does
		return 0, fmt.Errorf("%s was not moved to cold storage: %w", r.label, explainFull(err))
	}
	e.place.Lock()
	s.mu.Lock()
	err = s.change(e, func(o *Object) { o.Cold, o.ColdSize = true, size })
	s.mu.Unlock()
	e.place.Unlock()
	if err != nil {
		return 0, err
	}
	return size, os.Remove(s.path(r.ID, false))
}

// compress writes the cold file, and records where each fragment lies in it.
func (r *Reader) compress(ctx context.Context) (size int64, err error) {
	s := r.store
	if err := makeFolder(s.folder(true)); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(s.path(r.ID, true), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	buf, packed := make([]byte, FragmentSize), make([]byte, maxCompressed)
	for first := int64(0); first < r.fragments(); first += maxBatch {
		batch := make([]fragment, min(maxBatch, r.fragments()-first))
		for i := range batch {
			data, err := r.fragment(ctx, first+int64(i), buf)
			if err != nil {
				return 0, err
			}
			if err := s.leaveFree(true, int64(len(data)), 0); err != nil {
				return 0, err
			}
			n, err := file.Write(encoder().EncodeAll(data, packed[:0]))
			if err != nil {
				return 0, err
			}
			batch[i], size = fragment{xxh3.Hash(data), size, int64(n)}, size+int64(n)
		}
		if err := s.index.update(func(tx indexTx) error { return tx.putFragments(r.ID, first, batch) }); err != nil {
			return 0, err
		}
	}
	return size, syncNew(file)
}
