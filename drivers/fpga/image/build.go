package image

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/pelletier/go-toml/v2"

	"github.com/accelnode/accelnode/drivers/fpga/tool"
)

// DefaultSeed is the placer's seed for the shipped images.
const DefaultSeed = 1

// Options steer a build.
type Options struct {
	Seed int
	// Work is a folder in which to leave the project and the tools' logs. A
	// Xilinx board needs one.
	Work string
}

// Build makes an image. For a Xilinx board it only writes the project, for the
// user to give to Vivado, and returns an image with no bits.
func Build(ctx context.Context, b *Board, link Link, core Core, o Options) (*Image, error) {
	im, p, err := design(b, link, core)
	if err != nil {
		return nil, err
	}
	if o.Work == "" {
		if o.Work, err = os.MkdirTemp("", "accelnode-fpga-"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(o.Work) //nolint:errcheck // only scratch files are left
	}
	if err = p.Write(o.Work); err == nil && b.Family == ICE40 {
		if im.Bits, im.Built, err = buildICE40(ctx, o.Work, p, o.Seed); err == nil {
			im.ImageHash = tool.Hash(im.Bits)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("build %s for %s: %w", im.Name(), b.Name, err)
	}
	return im, nil
}

// Write puts the image into a folder, as Read takes it, and returns the manifest's path.
func (im *Image) Write(dir string) (string, error) {
	text, err := toml.Marshal(im.Manifest)
	if err == nil {
		err = os.MkdirAll(dir, 0o777)
	}
	name := filepath.Join(dir, im.Name())
	if err == nil && im.Bits != nil {
		err = renameio.WriteFile(name+".bin", im.Bits, 0o666)
	}
	if err != nil {
		return "", err
	}
	return name + ".toml", renameio.WriteFile(name+".toml", text, 0o666)
}

// FindCore returns the built-in core of that name, or reads a folder, which it then returns too.
func FindCore(name string) (c Core, folder string, err error) {
	if slices.Contains(BuiltinCores(), name) {
		c, err = BuiltinCore(name)
		return c, "", err
	}
	dir, err := filepath.Abs(name)
	if err != nil {
		return c, "", err
	}
	if _, err := os.Stat(filepath.Join(dir, "core.toml")); err != nil {
		return c, "", fmt.Errorf("no core %q: choose from %s, or give a folder that has a core.toml", name, strings.Join(BuiltinCores(), ", "))
	}
	c, err = ReadCore(os.DirFS(filepath.Dir(dir)), filepath.Base(dir))
	return c, name, err
}
