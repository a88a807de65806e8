package fpga

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/host/task"
)

// imageFor returns the image in which this board runs a core as it is wanted.
func (d *device) imageFor(c *task.Core) (im *image.Image, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if im = d.images[c.Key()]; im == nil {
		if im, err = d.find(c); err != nil {
			return nil, err
		}
		d.images[c.Key()] = im
	}
	for _, name := range slices.Sorted(maps.Keys(im.Core.Supports)) {
		r := im.Core.Supports[name]
		switch n, known := c.Needs[name]; {
		case !known:
			return nil, fmt.Errorf("core %s limits %q, which is no whole-number parameter of the task", im.Core.Name, name)
		case n < r.Min || n > r.Max:
			return nil, fmt.Errorf("core %s supports a %s of %d to %d, not %d", im.Core.Name, name, r.Min, r.Max, n)
		}
	}
	return im, nil
}

func (d *device) check(c *task.Core) error {
	im, err := d.imageFor(c)
	if err != nil || !d.is.Fixed {
		return err
	}
	if id := d.booted(); id != nil && !id.Runs(&im.Manifest) {
		return fmt.Errorf("the board has booted core %s of build %s, not %s of build %.24s", id.Core, id.Build, im.Core.Name, im.SourceHash)
	}
	return nil
}

// find prefers a pack's image for this board, then a shipped one. The simulator
// takes sources, and a Fixed board is taken to have booted what those would build.
func (d *device) find(c *task.Core) (*image.Image, error) {
	var core image.Core
	if c.Pack != "" {
		root, err := os.OpenRoot(c.Pack)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		for _, manifest := range c.Images {
			im, err := image.Read(root.FS(), manifest)
			if err != nil {
				return nil, fmt.Errorf("pack %s: %w", c.Pack, err)
			}
			if !d.is.Simulated && im.Board == d.is.Board && im.Link == d.is.Link {
				return im, nil
			}
		}
		if c.Source != "" {
			if core, err = image.ReadCore(root.FS(), c.Source); err != nil {
				return nil, fmt.Errorf("pack %s: %w", c.Pack, err)
			}
		}
	}
	switch builtIn := c.Name != ""; {
	case builtIn && !d.is.Simulated && !d.is.Fixed:
		return image.Shipped(d.is.Board, d.is.Link, c.Name)
	case builtIn:
		var err error
		if core, err = image.BuiltinCore(c.Name); err != nil {
			return nil, err
		}
	case c.Source == "" && d.is.Simulated:
		return nil, fmt.Errorf("pack %s has no Verilog to simulate", c.Pack)
	case c.Source == "" || !d.is.Simulated && !d.is.Fixed:
		return nil, fmt.Errorf("pack %s has no image for the %s link of %s (accelnode fpga build makes one)", c.Pack, d.is.Link, d.is.Board)
	}
	return image.Design(d.kind, d.is.Link, core)
}

// identify asks the board what it runs, unless it is in use or does not answer at once.
func (d *device) identify() *board.Identity {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	default:
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	clients, err := board.Connect(ctx, d.bus, nil, nil)
	if err != nil {
		return nil // a session will tell why
	}
	defer d.bus.Close()
	return new(clients[0].Identity())
}
