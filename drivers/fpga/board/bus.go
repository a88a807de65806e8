package board

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/accelnode/accelnode/drivers/fpga/image"
)

// A Bus is the way to one board. It holds nothing until Load or Open, and may
// be used again after Close, which is how a replugged board is found.
type Bus interface {
	Describe() Description
	// Load configures the FPGA with an image that has passed Image.Check. It is
	// not called while links are open, nor on a Fixed board.
	Load(ctx context.Context, im *image.Image) error
	// Open returns a link for each channel. Rows will mostly lie in host, which is
	// the job's memory, or nil. ctx bounds only the opening.
	Open(ctx context.Context, host []byte) ([]Link, error)
	// Close ends the links, none of which is in use. When it returns, host
	// memory is no longer touched. It does nothing if nothing is open.
	Close() error
}

// A Description is what is known of a board without touching it.
type Description struct {
	Name     string     // of the device, stable from run to run, such as sim
	Model    string     // for people
	Board    string     // the name of its image.Board
	Link     image.Link // how the shell is reached
	Channels int
	LoadTime time.Duration // about how long Load takes
	// Fixed says that the board keeps the image that it booted with.
	Fixed bool
	// Simulated says that Load takes an image's sources, and not its bits.
	Simulated bool
}

// Connect closes the bus, loads an image, and returns a client for each channel.
// An image for another board, or a damaged one, is refused first. With no image,
// it takes what the board runs. ctx bounds the clients' whole life.
func Connect(ctx context.Context, bus Bus, im *image.Image, host []byte) ([]*Client, error) {
	clients, err := connect(ctx, bus, im, host)
	if err != nil {
		_ = bus.Close() // the first error says more
		return nil, fmt.Errorf("board %s: %w", bus.Describe().Name, err)
	}
	return clients, nil
}

func connect(ctx context.Context, bus Bus, im *image.Image, host []byte) ([]*Client, error) {
	if err := bus.Close(); err != nil {
		return nil, err
	}
	if im != nil {
		if err := Load(ctx, bus, im); err != nil {
			return nil, err
		}
	}
	links, err := bus.Open(ctx, host)
	if err != nil {
		return nil, err
	}
	clients := make([]*Client, len(links))
	for i, link := range links {
		if clients[i], err = Open(ctx, link); err != nil {
			return nil, err
		}
		if id := clients[i].Identity(); im != nil && !id.Runs(&im.Manifest) {
			return nil, fmt.Errorf("it runs core %q of build %s, not %q of build %.24s", id.Core, id.Build, im.Core.Name, im.SourceHash)
		}
	}
	return clients, nil
}

// Load checks an image, and then loads it unless the board is Fixed.
func Load(ctx context.Context, bus Bus, im *image.Image) error {
	d := bus.Describe()
	if err := im.Check(d.Board, d.Link); err != nil || d.Fixed {
		return err
	}
	if !d.Simulated && im.Bits == nil {
		return fmt.Errorf("core %s has no bitstream for this board (accelnode fpga build makes one)", im.Core.Name)
	}
	return bus.Load(ctx, im)
}

// Identity is what a shell says of itself.
type Identity struct {
	Version int    `json:"version"` // of the protocol
	Core    string `json:"core"`
	Memory  int    `json:"memory"` // bytes
	Credit  int    `json:"credit"` // bytes of commands that may be unanswered
	Build   string `json:"build"`  // how the manifest's SourceHash begins
}

// Runs reports whether the shell was built as the manifest says.
func (id Identity) Runs(m *image.Manifest) bool {
	return id.Core == m.Core.Name && strings.HasPrefix(m.SourceHash, id.Build)
}

// Counters are a shell's own counts since its client was opened.
type Counters struct {
	Cycles    uint64 `json:"cycles"`
	Busy      uint64 `json:"busy_cycles"` // as the core reports them
	Starts    uint64 `json:"starts"`
	BytesIn   uint64 `json:"bytes_in"` // to the board, with framing
	BytesOut  uint64 `json:"bytes_out"`
	BadFrames uint64 `json:"bad_frames"`
}
