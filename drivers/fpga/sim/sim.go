// Package sim is a board made of the project's own Verilog, under Verilator in a
// subprocess, and reached through the pins of its link.
//
// Its clock stops while the board owes no reply. So its cycles are those of a real
// board whose link has the image's rate and whose host is never late.
package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/image"
)

// Options say which board to simulate. The zero value is the HX8K with its FIFO link.
type Options struct {
	Board    string
	Link     image.Link
	Channels int
	// Waveform is a VCD file for every signal. Each shell after the first that
	// the bus starts adds its number to the name.
	Waveform string
	// Wrap, if set, stands between the host and each channel.
	Wrap func(io.ReadWriteCloser) io.ReadWriteCloser
	// Traits replace the defaults, which allow for a slow and busy machine.
	Traits board.Traits
}

// A Bus is a simulated board.
type Bus struct {
	options Options
	loaded  *image.Manifest
	program string
	started int
	streams []*board.Stream
}

// New returns a board that has no image yet.
func New(o Options) *Bus {
	o.Board, o.Link, o.Channels = cmp.Or(o.Board, image.DefaultBoard), cmp.Or(o.Link, image.FIFO), max(o.Channels, 1)
	o.Traits.Patience = cmp.Or(o.Traits.Patience, 20*time.Second)
	o.Traits.Timeout = cmp.Or(o.Traits.Timeout, 2*time.Minute)
	return &Bus{options: o}
}

// Describe implements board.Bus.
func (b *Bus) Describe() board.Description {
	o := &b.options
	return board.Description{
		Name: "sim", Model: fmt.Sprintf("%s with the %s link, simulated by Verilator", o.Board, o.Link),
		Board: o.Board, Link: o.Link, Channels: o.Channels, LoadTime: 10 * time.Millisecond, Simulated: true,
	}
}

// Load builds the simulator of the image's core, unless it is in the cache.
func (b *Bus) Load(ctx context.Context, im *image.Image) (err error) {
	b.loaded = nil
	if b.program, err = build(ctx, im.Core, b.options.Waveform != ""); err == nil {
		b.loaded = &im.Manifest
	}
	return err
}

// Open starts a process for each channel.
func (b *Bus) Open(context.Context, []byte) ([]board.Link, error) {
	if b.loaded == nil {
		return nil, errors.New("no image is loaded")
	}
	var links []board.Link
	for range b.options.Channels {
		p, err := start(b.program, b.loaded, b.nextWaveform())
		if err != nil {
			return nil, errors.Join(err, b.Close())
		}
		var conn io.ReadWriteCloser = p
		if b.options.Wrap != nil {
			conn = b.options.Wrap(p)
		}
		stream := board.NewStream(conn, b.options.Traits)
		b.streams, links = append(b.streams, stream), append(links, stream)
	}
	return links, nil
}

func (b *Bus) nextWaveform() string {
	name := b.options.Waveform
	if b.started++; name == "" || b.started == 1 {
		return name
	}
	ext := filepath.Ext(name)
	return fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, ext), b.started, ext)
}

// Close ends the processes. The image stays loaded.
func (b *Bus) Close() (err error) {
	for _, stream := range b.streams {
		err = errors.Join(err, stream.Close())
	}
	b.streams = nil
	return err
}
