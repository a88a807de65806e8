// Package image describes FPGA boards and cores, builds bitstreams from them,
// and reads those that are shipped or come in a pack.
//
// A manifest's source hash covers all that goes into a build. The shell reports
// its first bytes, so the host can tell what a board runs, and a stale image is
// found without building it again.
package image

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/accelnode/accelnode/bitstreams"
	"github.com/accelnode/accelnode/drivers/fpga/tool"
)

// Protocol is the version of the board protocol that the shell speaks.
const Protocol = 1

// A Manifest says what an image is.
type Manifest struct {
	Board      string  `toml:"board" json:"board"`
	Link       Link    `toml:"link" json:"link"`
	Protocol   int     `toml:"protocol" json:"protocol"`
	ClockMHz   float64 `toml:"clock_mhz" json:"clock_mhz"`
	Baud       int     `toml:"baud,omitempty" json:"baud,omitempty"`
	Rate       int     `toml:"rate" json:"rate"` // bytes a second on a channel, for projections
	Memory     int     `toml:"memory" json:"memory"`
	Channels   int     `toml:"channels" json:"channels"`
	SourceHash string  `toml:"source_hash" json:"source_hash"`                   // SHA-256, in hex
	ImageHash  string  `toml:"image_hash,omitempty" json:"image_hash,omitempty"` // of the bits
	Core       Core    `toml:"core" json:"core"`
	Built      *Built  `toml:"built,omitempty" json:"built,omitempty"` // nil unless Build made the bits
}

// Built records a run of the tools.
type Built struct {
	Seed      int                `toml:"seed" json:"seed"`
	MaxMHz    map[string]float64 `toml:"max_mhz" json:"max_mhz"` // after routing, by clock
	Resources map[string]Use     `toml:"resources,inline" json:"resources"`
	Tools     map[string]string  `toml:"tools" json:"tools"` // versions
}

// A Use is how much of one resource of the chip a design takes.
type Use struct {
	Used      int `toml:"used" json:"used"`
	Available int `toml:"available" json:"available"`
}

// An Image is a shell with one core, for one link of one board.
type Image struct {
	Manifest
	Bits []byte // nil for a design that is not built
}

// Name returns the name of the image's files, without an extension.
func (m *Manifest) Name() string { return m.Core.Name + "-" + string(m.Link) }

// Check refuses an image that is for another board or link, or is damaged.
func (im *Image) Check(board string, link Link) error {
	switch {
	case im.Board != board:
		return fmt.Errorf("image %s is for the board %s, not %s", im.Name(), im.Board, board)
	case im.Link != link:
		return fmt.Errorf("image %s is for the link %s, not %s", im.Name(), im.Link, link)
	case im.Protocol != Protocol:
		return fmt.Errorf("image %s speaks protocol %d, not %d; build it again", im.Name(), im.Protocol, Protocol)
	case (im.Bits != nil || im.ImageHash != "") && tool.Hash(im.Bits) != im.ImageHash:
		return fmt.Errorf("image %s does not have the hash in its manifest; build or copy it again", im.Name())
	}
	return nil
}

// Read reads and checks a manifest, and the bits in the .bin file of the same
// name. An image that has no image hash, as for a PCIe board, has no bits.
func Read(fsys fs.FS, manifest string) (*Image, error) {
	im := &Image{}
	err := ReadTOML(fsys, manifest, &im.Manifest)
	if err != nil {
		return nil, err
	}
	if err = im.check(); err == nil && im.ImageHash != "" {
		im.Bits, err = readFile(fsys, strings.TrimSuffix(manifest, path.Ext(manifest))+".bin", maxBits)
	}
	if err == nil {
		err = im.Check(im.Board, im.Link)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", manifest, err)
	}
	return im, nil
}

func (m *Manifest) check() error {
	m.Board, m.Link = strings.ToLower(m.Board), Link(strings.ToLower(string(m.Link)))
	m.SourceHash, m.ImageHash = strings.ToLower(m.SourceHash), strings.ToLower(m.ImageHash)
	if sum, err := hex.DecodeString(m.SourceHash); err != nil || len(sum) != sha256.Size {
		return errors.New("source_hash must be 64 hexadecimal digits")
	}
	if m.Link != FIFO && m.Link != UART && m.Link != AXIS {
		return fmt.Errorf("link = %q: give %s, %s or %s", m.Link, FIFO, UART, AXIS)
	}
	if !isWord(m.Board, 32, "-") || !(m.ClockMHz > 0) || m.Memory <= 0 || m.Rate <= 0 || m.Channels <= 0 || m.Link == UART && m.Baud <= 0 {
		return errors.New("board, clock_mhz, memory, rate, channels and a UART's baud must all be set, as accelnode fpga build sets them")
	}
	return m.Core.check()
}

// Shipped returns an image that is embedded in the binary, with its core's sources.
func Shipped(board string, link Link, core string) (*Image, error) {
	im, err := Read(bitstreams.Files, path.Join(board, core+"-"+string(link)+".toml"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no image of core %s is shipped for the %s link of %s (accelnode fpga build makes one): %w", core, link, board, fs.ErrNotExist)
	} else if err != nil {
		return nil, err
	}
	c, err := BuiltinCore(core)
	im.Core.Sources = c.Sources
	return im, err
}

// AllShipped returns every such image.
func AllShipped() (images []*Image, err error) {
	for _, core := range BuiltinCores() {
		for _, link := range []Link{FIFO, UART} {
			im, err := Shipped(DefaultBoard, link, core)
			if err != nil {
				return nil, err
			}
			images = append(images, im)
		}
	}
	return images, nil
}
