package still

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/tiff"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

// turned is the segment of a JPEG file that gives it the orientation 6.
const turned = "\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"

func section(text string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
}

func TestOrientationAfterFillBytes(t *testing.T) {
	if pages, err := jpegPages(section("\xff\xd8\xff\xff" + turned)); err != nil || pages[0].orientation != 6 {
		t.Errorf("got %+v, %v", pages, err)
	}
}

// Each directory here would take most of the file, and there could be thousands.
func TestOverlappingDirectories(t *testing.T) {
	const start = "MM\x00*\x00\x00\x00\x08" + "\x00\x10\x00\x00\x00\x10"
	_, err := tiffPages(section(start + strings.Repeat("\x00", 16*fieldSize-4) + "\x00\x00\x00\x0c\x00\x00\x00\x00"))
	if err == nil || !strings.Contains(err.Error(), "overlap") {
		t.Errorf("got the error %v", err)
	}
}

// Whatever opens has a sound layout, and every sample of it can be read or is refused.
func FuzzPicture(f *testing.F) {
	bounds := image.Rect(0, 0, 3, 2)
	for _, m := range []image.Image{image.NewGray(bounds), image.NewNRGBA64(bounds), image.NewRGBA(bounds)} {
		var a, b, c bytes.Buffer
		if png.Encode(&a, m) != nil || tiff.Encode(&b, m, nil) != nil || jpeg.Encode(&c, m, nil) != nil {
			f.Fatal("a seed was not encoded")
		}
		f.Add(a.Bytes())
		f.Add(b.Bytes())
		f.Add(slices.Insert(c.Bytes(), 2, []byte(turned)...))
	}
	path := filepath.Join(f.TempDir(), "picture")
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		in, err := file.Open(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		defer in.Close()
		if in.Disk == nil || Footprint(t.Context(), in.Disk) > 1<<22 {
			return
		}
		r, err := Open(t.Context(), in.Disk)
		if err != nil {
			return
		}
		if err := r.Layout().Check(); err != nil {
			t.Fatal(err)
		}
		for i, m := range r.Layout().Members {
			if err := r.Read(t.Context(), i, stream.NewView(m.Type.Elem, m.Type.Box())); err != nil && m.Type.Outer().Size == 1 {
				t.Errorf("the page that opened cannot be read: %v", err)
			}
		}
	})
}
