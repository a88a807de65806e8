// Package boardtest damages the byte stream to a board, for sim.Options.Wrap.
package boardtest

import (
	"io"
	"math/rand/v2"
	"sync/atomic"
)

// A Wrap puts something between the host and a board.
type Wrap = func(io.ReadWriteCloser) io.ReadWriteCloser

// Noisy makes a fault about once in every so many bytes, in each direction. It
// flips a bit, loses a few bytes, or loses enough to hold whole frames.
func Noisy(seed uint64, every int) Wrap {
	return func(conn io.ReadWriteCloser) io.ReadWriteCloser {
		out := &noise{random: rand.New(rand.NewPCG(seed, 1)), every: every}
		in := &noise{random: rand.New(rand.NewPCG(seed, 2)), every: every}
		return &filtered{conn, out.apply, in.apply}
	}
}

type noise struct {
	random *rand.Rand
	every  int
	losing int
}

func (n *noise) apply(b []byte) []byte {
	kept := b[:0]
	for _, c := range b {
		if n.random.IntN(n.every) == 0 {
			switch n.random.IntN(4) {
			case 0:
				n.losing = 1 + n.random.IntN(8)
			case 1:
				n.losing = 1 + n.random.IntN(1200)
			default:
				c ^= 1 << n.random.IntN(8)
			}
		}
		if n.losing > 0 {
			n.losing--
		} else {
			kept = append(kept, c)
		}
	}
	n.losing = 0 // or each retry would lose the few bytes that it has
	return kept
}

// SilentAfter loses every reply once the host has sent n bytes in all, through
// however many connections.
func SilentAfter(n int) Wrap {
	var sent atomic.Int64
	return func(conn io.ReadWriteCloser) io.ReadWriteCloser {
		out := func(b []byte) []byte {
			sent.Add(int64(len(b)))
			return b
		}
		in := func(b []byte) []byte {
			if sent.Load() >= int64(n) {
				return nil
			}
			return b
		}
		return &filtered{conn, out, in}
	}
}

// filtered passes each direction through a function that works in place.
type filtered struct {
	io.ReadWriteCloser
	out, in func([]byte) []byte
}

func (f *filtered) Write(b []byte) (int, error) {
	_, err := f.ReadWriteCloser.Write(f.out(append([]byte(nil), b...)))
	return len(b), err
}

func (f *filtered) Read(b []byte) (int, error) {
	n, err := f.ReadWriteCloser.Read(b)
	return len(f.in(b[:n])), err
}
