package still

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// A Reader keeps the frames that it decoded last, since each is read in parts:
// as many as fit in keptBytes, and at least keptFrames.
const (
	keptBytes  = 32 << 20
	keptFrames = 3
)

var errTruncated = errors.New("the picture is truncated")

// A Reader reads any region of one or more pictures of one size.
type Reader struct {
	layout stream.Layout
	format video.Format
	load   func(ctx context.Context, t int) (*frame, error)
	limit  int

	mu   sync.Mutex
	kept []keptFrame // the latest is last
}

type keptFrame struct {
	t   int
	get func() (*frame, error)
}

// Open returns the pages of one file.
func Open(ctx context.Context, disk *file.Disk) (*Reader, error) {
	codec, pages, err := listPages(ctx, disk)
	if err != nil {
		return nil, err
	}
	r := new(Reader)
	r.load = func(ctx context.Context, t int) (*frame, error) {
		f, err := r.decode(ctx, codec, disk, pages[t])
		if err != nil && len(pages) > 1 {
			err = fmt.Errorf("page %d: %w", t, err)
		}
		return f, err
	}
	err = r.start(ctx, len(pages), len(pages) == 1)
	return r, err
}

// OpenSequence returns a frame for each of n files. visit calls use with file t open.
func OpenSequence(ctx context.Context, n int, visit func(ctx context.Context, t int, use func(*file.Disk) error) error) (*Reader, error) {
	r := new(Reader)
	r.load = func(ctx context.Context, t int) (f *frame, err error) {
		err = visit(ctx, t, func(disk *file.Disk) error {
			codec, pages, err := listPages(ctx, disk)
			if len(pages) > 1 {
				return fmt.Errorf("it has %d pages, but each file of a sequence is one frame", len(pages))
			}
			if err == nil {
				f, err = r.decode(ctx, codec, disk, pages[0])
			}
			return err
		})
		return f, err
	}
	return r, r.start(ctx, n, false)
}

// start takes the format from the first frame.
func (r *Reader) start(ctx context.Context, frames int, single bool) error {
	first, err := r.frame(ctx, 0)
	if err != nil {
		return err
	}
	r.format, r.limit = first.Format, keptBytes/len(first.pix)
	r.layout = r.format.Layout(frames, false)
	r.layout.Members, r.layout.Tags = r.layout.Members[:first.Planes], stream.StillTags()
	r.layout.Tags = slices.DeleteFunc(r.layout.Tags, func(tag string) bool { return tag == stream.SingleTag && !single })
	return nil
}

func listPages(ctx context.Context, disk *file.Disk) (*Codec, []page, error) {
	head, err := disk.Bytes(0, len(pngMagic))
	if err != nil {
		return nil, nil, err
	}
	codec := Sniff(head)
	if codec == nil {
		return nil, nil, fmt.Errorf("not a PNG, JPEG or TIFF picture: it starts with %q", head)
	}
	pages, err := codec.pages(disk.Section(ctx))
	return codec, pages, err
}

// Footprint returns about the most memory that a Reader of a file takes, or 0 if
// Open would refuse it before decoding anything.
func Footprint(ctx context.Context, disk *file.Disk) int {
	const pixelBytes, atOnce = 16, 4 // as decoded and as planes, at the greatest depth
	codec, pages, _ := listPages(ctx, disk)
	pixels := 0
	for _, p := range pages {
		if size, err := codec.config(p.open(ctx, disk)); err == nil && (video.Format{Width: size.Width, Height: size.Height}).CheckSize() == nil {
			pixels = max(pixels, size.Width*size.Height)
		}
	}
	return pixels * pixelBytes * min(len(pages), atOnce)
}

func (p page) open(ctx context.Context, disk *file.Disk) *io.SectionReader {
	if p.directory != 0 {
		return redirect(disk.Section(ctx), p.directory)
	}
	return disk.Section(ctx)
}

func (r *Reader) decode(ctx context.Context, c *Codec, disk *file.Disk, p page) (*frame, error) {
	explain := func(err error) error {
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errTruncated
		}
		return fmt.Errorf("cannot decode it: %w", err)
	}
	size, err := c.config(p.open(ctx, disk))
	if err != nil {
		return nil, explain(err)
	}
	if err := (video.Format{Width: size.Width, Height: size.Height}).CheckSize(); err != nil {
		return nil, err
	}
	m, err := c.decode(p.open(ctx, disk))
	if err != nil {
		return nil, explain(err)
	}
	f := fromImage(m, p.alpha)
	f.orient(p.orientation)
	return f, r.match(f.Format)
}

// match reports a frame that is unlike the first. It may lack the first's alpha,
// because some programs leave that out of an opaque picture.
func (r *Reader) match(f video.Format) error {
	first := r.format
	if first.Planes == 0 || f.Width == first.Width && f.Height == first.Height && f.Depth == first.Depth && f.RGB == first.RGB && f.Planes <= first.Planes {
		return nil
	}
	describe := func(f video.Format) string {
		return fmt.Sprintf("%dx%d %d-bit %s", f.Width, f.Height, f.Depth, map[int]string{1: "grey", 3: "RGB", 4: "RGBA"}[f.Planes])
	}
	return fmt.Errorf("it is %s, but the first frame is %s; give every frame one size and format", describe(f), describe(first))
}

// Layout implements graph.Source.
func (r *Reader) Layout() stream.Layout { return r.layout }

// Read implements graph.Reader.
func (r *Reader) Read(ctx context.Context, member int, dst stream.View) error {
	for t := dst.Box[2].Lo; t < dst.Box[2].Hi; t++ {
		f, err := r.frame(ctx, t)
		if err != nil {
			return err
		}
		f.read(member, file.Slice(dst, t))
	}
	return nil
}

func (r *Reader) frame(ctx context.Context, t int) (*frame, error) {
	r.mu.Lock()
	i := slices.IndexFunc(r.kept, func(k keptFrame) bool { return k.t == t })
	if i < 0 {
		r.kept = slices.Delete(r.kept, 0, len(r.kept)/max(r.limit, keptFrames))
		i = len(r.kept)
		r.kept = append(r.kept, keptFrame{t, sync.OnceValues(func() (*frame, error) { return r.load(ctx, t) })})
	}
	get := r.kept[i].get
	r.mu.Unlock()
	return get()
}
