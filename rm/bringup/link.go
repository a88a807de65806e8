package bringup

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/rm/mem"
)

// The most memory that a shell has, and the most channels of a board.
const maxMemory, maxChannels = 1 << 16, 4

// A link is the steps of a test that need no core.
type link struct {
	*Test
	report  *Report
	host    *mem.Arena // as a job has, so that PCIe moves it in place
	clients []*board.Client
}

// silence says what to look at when a board has taken its image but does not answer.
var silence = map[image.Link]string{
	image.FIFO: "check the FT232H's wiring, above all its clock and ground",
	image.UART: "check that the image is for this board and its baud rate",
	image.AXIS: "check that the card runs an accelnode image",
}

func (l *link) open(ctx context.Context) (_ string, err error) {
	if l.host, err = mem.NewArena(2*maxMemory*maxChannels, true); err != nil {
		return "", err
	}
	if l.clients, err = board.Connect(ctx, l.Bus, l.Image, l.host.Bytes); errors.Is(err, board.ErrSilent) {
		return "", fmt.Errorf("%w; %s", err, silence[l.Bus.Describe().Link])
	} else if err != nil {
		return "", err
	}
	id := l.clients[0].Identity()
	if l.report.Identity = id; id.Memory <= 0 || id.Memory > maxMemory {
		return "", fmt.Errorf("the board claims %d bytes of memory", id.Memory)
	}
	return fmt.Sprintf("core %q of build %s, protocol %d, %d × %s of memory", id.Core, id.Build, id.Version, len(l.clients), humanize.IBytes(uint64(id.Memory))), nil
}

func (l *link) close() error {
	err := l.Bus.Close()
	if l.host != nil {
		err = errors.Join(err, l.host.Close())
	}
	return err
}

// each runs a function on all channels at once, with two buffers of the size of their memory.
func (l *link) each(do func(channel int, c *board.Client, out, in []byte) error) error {
	var group errgroup.Group
	size := l.report.Identity.Memory
	for i, c := range l.clients {
		buffers := l.host.Bytes[2*size*i:]
		group.Go(func() error { return do(i, c, buffers[:size], buffers[size:2*size]) })
	}
	return group.Wait()
}

// patterns give the byte for an address. They find stuck bits, bits that touch,
// and address lines that do.
var patterns = []func(address int) byte{
	func(a int) byte { return 1 << (a % 9) },
	func(a int) byte { return ^(1 << (a % 9)) },
	func(a int) byte { return byte(a) },
	func(a int) byte { return byte(a >> 8) },
	func(int) byte { return byte(rand.Uint32()) },
}

func (l *link) memory() (string, error) {
	return fmt.Sprintf("%d patterns read back as written", len(patterns)), l.each(func(channel int, c *board.Client, out, in []byte) error {
		for _, pattern := range patterns {
			for a := range out {
				out[a] = pattern(a)
				in[a] = ^out[a]
			}
			c.Write(0, board.Bytes(out))
			c.Read(0, board.Bytes(in))
			if err := c.Flush(); err != nil {
				return err
			}
			for a := range out {
				if in[a] != out[a] {
					return fmt.Errorf("address %#x of channel %d holds %#02x, not %#02x", a, channel, in[a], out[a])
				}
			}
		}
		return nil
	})
}

func (l *link) latency() (string, error) {
	var times []time.Duration
	for first := time.Now(); len(times) < 5 || len(times) < 1000 && time.Since(first) < l.Span; {
		began := time.Now()
		if err := l.clients[0].Flush(); err != nil {
			return "", err
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	median := times[len(times)/2]
	l.report.Latency = median.Seconds()
	return fmt.Sprintf("%v from a command to its reply, and at most %v", median.Round(time.Microsecond), times[len(times)-1].Round(time.Microsecond)), nil
}

func (l *link) speed() (_ string, err error) {
	if l.report.WriteSpeed, err = l.rate((*board.Client).Write); err != nil {
		return "", err
	}
	l.report.ReadSpeed, err = l.rate((*board.Client).Read)
	return fmt.Sprintf("%.3g MB/s to the board, %.3g MB/s from it", l.report.WriteSpeed/1e6, l.report.ReadSpeed/1e6), err
}

// rate returns the bytes a second that all channels move together.
func (l *link) rate(move func(*board.Client, int, board.Rows)) (float64, error) {
	var moved [maxChannels]int
	began := time.Now()
	err := l.each(func(channel int, c *board.Client, buffer, _ []byte) error {
		for moved[channel] == 0 || time.Since(began) < l.Span {
			move(c, 0, board.Bytes(buffer))
			moved[channel] += len(buffer)
		}
		return c.Flush()
	})
	total := 0
	for _, n := range moved {
		total += n
	}
	return float64(total) / time.Since(began).Seconds(), err
}

// errors fails a link on which frames had to be sent again. Jobs would still be right, but slow.
func (l *link) errors() (string, error) {
	var resyncs, bad int
	for _, c := range l.clients {
		counters, err := c.Counters()
		if err != nil {
			return "", err
		}
		resyncs, bad = resyncs+c.Resyncs(), bad+int(counters.BadFrames)
	}
	if resyncs+bad > 0 {
		return "", fmt.Errorf("the board saw %d damaged frames, and the host had to recover %d times; shorten the wires, or try another cable", bad, resyncs)
	}
	return "no frame was damaged or lost", nil
}
