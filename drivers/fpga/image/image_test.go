package image

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/accelnode/accelnode/bitstreams"
	"github.com/accelnode/accelnode/hdl"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with %q", err, want)
	}
}

func TestShippedImagesAreCurrent(t *testing.T) {
	b := must(FindBoard(DefaultBoard))
	images, err := AllShipped()
	if err != nil {
		t.Fatalf("%v; run make bitstreams", err)
	}
	if files := must(fs.Glob(bitstreams.Files, "*/*")); len(images) < 6 || len(files) != 2*len(images) {
		t.Errorf("for %d images there are the files %v", len(images), files)
	}
	for _, im := range images {
		want := must(Design(b, im.Link, must(BuiltinCore(im.Core.Name)))).Manifest
		want.ImageHash, want.Built = im.ImageHash, im.Built
		if !reflect.DeepEqual(im.Manifest, want) {
			t.Errorf("%s is stale against its sources; run make bitstreams", im.Name())
		}
		if !bytes.Contains(im.Bits, []byte{0x7E, 0xAA, 0x99, 0x7E}) || im.Built.Seed != DefaultSeed || len(im.Built.Tools) != 3 {
			t.Errorf("%s was not built by make bitstreams", im.Name())
		}
		if mhz := im.Built.MaxMHz; mhz[ShellClock] < im.ClockMHz || im.Link == FIFO && mhz[LinkClock] < fifoMHz {
			t.Errorf("%s does not meet timing: %v", im.Name(), mhz)
		}
	}
}

func TestTheSourceHashCoversEveryInput(t *testing.T) {
	hashes := map[string]int{}
	for i, change := range []func(*Board, *Core){
		func(*Board, *Core) {},
		func(b *Board, _ *Core) { b.ClockMHz = 48 },
		func(b *Board, _ *Core) { b.OscillatorMHz = 24 },
		func(b *Board, _ *Core) { b.Memory /= 2 },
		func(b *Board, _ *Core) { b.Package = "bg121" },
		func(b *Board, _ *Core) { b.PLLPad = true },
		func(b *Board, _ *Core) { b.pins = bytes.Replace(b.pins, []byte("B12"), []byte("B13"), 1) },
		func(b *Board, _ *Core) { b.Links[UART] = Wiring{Baud: 6e6, Rate: 1, Channels: 1} },
		func(_ *Board, c *Core) { c.Name = "other" },
		func(_ *Board, c *Core) { c.Module = "other" },
		func(_ *Board, c *Core) { c.Sources[0].Text = append(c.Sources[0].Text, ' ') },
	} {
		b, c := must(FindBoard(DefaultBoard)), must(BuiltinCore("search"))
		change(b, &c)
		hash := must(Design(b, UART, c)).SourceHash
		if before, ok := hashes[hash]; ok {
			t.Errorf("changes %d and %d have the same hash", before, i)
		}
		hashes[hash] = i
	}
	p := must(Project(must(FindBoard(DefaultBoard)), FIFO, must(BuiltinCore("search"))))
	for _, name := range []string{"shell/shell.v", "link/ft232h_link.v", "top/ice40_fifo_top.v", "synth.ys", "nextpnr.args"} {
		if len(p[name]) == 0 {
			t.Errorf("%s is not among the hashed files", name)
		}
	}
}

// edited returns the files of a folder, with one piece of one of them replaced.
func edited(fsys fs.FS, dir, name, before, after string) fstest.MapFS {
	files := fstest.MapFS{}
	for _, e := range must(fs.ReadDir(fsys, dir)) {
		data := must(fs.ReadFile(fsys, dir+"/"+e.Name()))
		if e.Name() == name {
			if !bytes.Contains(data, []byte(before)) {
				panic(name + " lacks " + before)
			}
			data = bytes.Replace(data, []byte(before), []byte(after), 1)
		}
		files[e.Name()] = &fstest.MapFile{Data: data}
	}
	return files
}

func TestWrongImagesAreRefused(t *testing.T) {
	im := must(Shipped(DefaultBoard, FIFO, "search"))
	refused(t, im.Check("icebreaker", FIFO), "for the board hx8k, not icebreaker")
	refused(t, im.Check(DefaultBoard, UART), "for the link fifo, not uart")
	for _, c := range [][4]string{
		{"search-fifo.bin", "\x7E\xAA", "\x7E\xAB", "does not have the hash"},
		{"search-fifo.toml", "protocol = 1", "protocol = 2", "speaks protocol 2"},
		{"search-fifo.toml", "source_hash = '", "source_hash = 'x", "source_hash must be"},
		{"search-fifo.toml", "memory = 8192", "", "must all be set"},
		{"search-fifo.toml", "link = 'fifo'", "link = 'spi'", `link = "spi"`},
	} {
		_, err := Read(edited(bitstreams.Files, DefaultBoard, c[0], c[1], c[2]), "search-fifo.toml")
		refused(t, err, c[3])
	}
	_, err := Shipped("litefury", AXIS, "search")
	refused(t, err, "fpga build")
}

func TestWrongDescriptionsAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"clock_mhz = 60", "clock_mhz = 61", "the nearest is 60.75"},
		{"clock_mhz = 60", "clock_mhz = nan", "clock_mhz must be"},
		{"clock_mhz = 60", "clock = 60", `hx8k.toml:8: unknown key "clock"`},
		{"clock_mhz = 60", `clock_mhz = "60"`, "hx8k.toml:8: this key's value cannot be of the type string"},
		{"oscillator_mhz = 12", "", "oscillator_mhz must"},
		{"memory = 8192", "memory = 5000", "power of two"},
		{`"ct256"`, `"ct256 --run x.py"`, "part and package"},
		{`part = "hx8k"`, `part = "run"`, "give one of hx1k"},
		{`"hx8k.pcf"`, `"../hx8k.pcf"`, "pins must name"},
		{`"hx8k.pcf"`, `"none.pcf"`, "none.pcf"},
		{"12_000_000", "9_000_000", "links.uart: baud = 9000000"},
		{"baud = 12_000_000", "", "links.uart: baud = 0"},
		{"rate = 35_000_000", "", "links.fifo: rate"},
		{"links.fifo", "links.axis", "an ice40 board has"},
	} {
		_, err := ReadBoard(edited(hdl.Files, "boards", "hx8k.toml", c[0], c[1]), "hx8k.toml")
		refused(t, err, c[2])
	}
	for _, c := range [][3]string{
		{`"search_core"`, `"a; b"`, "give the name of the core's Verilog module"},
		{"[supports]", "name = \"seventeen_letters\"\n[supports]", "1 to 16 letters"},
		{"[supports]", "[supports]\nx = {min = 2, max = 1}", "supports.x"},
	} {
		_, err := ReadCore(edited(hdl.Files, "cores/search", "core.toml", c[0], c[1]), ".")
		refused(t, err, c[2])
	}
}

func TestEditorsMakeNoDifference(t *testing.T) {
	hash := func(save func(string) string) string {
		boards, core := edited(hdl.Files, "boards", "", "", ""), edited(hdl.Files, "cores/search", "", "", "")
		for _, files := range []fstest.MapFS{boards, core} {
			for _, f := range files {
				f.Data = []byte(save(string(f.Data)))
			}
		}
		return must(Design(must(ReadBoard(boards, "hx8k.toml")), FIFO, must(ReadCore(core, ".")))).SourceHash
	}
	clean := hash(func(s string) string { return s })
	if hash(func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }) != clean {
		t.Error("a byte-order mark and CRLF change the design")
	}
	if hash(strings.NewReplacer(`"ice40"`, `"iCE40"`, `"hx8k"`, `"HX8K"`, "links.fifo", "Links.FIFO", "clock_mhz", "Clock_MHz").Replace) != clean {
		t.Error("letter case changes the design")
	}
}

// The wanted settings are those that IceStorm's icepll prints.
func TestPLL(t *testing.T) {
	for _, c := range []struct {
		in, out float64
		want    pll
	}{{12, 60, pll{0, 79, 4, 1}}, {12, 48, pll{0, 63, 4, 1}}, {100, 50, pll{0, 7, 4, 5}}, {12, 12, pll{}}} {
		if got, err := findPLL(c.in, c.out); got != c.want || err != nil {
			t.Errorf("%g to %g MHz: %v, %v", c.in, c.out, got, err)
		}
	}
}

func TestAXilinxBoardGetsAProjectAndAManifest(t *testing.T) {
	dir := t.TempDir()
	im := must(Build(t.Context(), must(FindBoard("LiteFury")), AXIS, must(BuiltinCore("search")), Options{Work: dir}))
	back := must(Read(os.DirFS(dir), filepath.Base(must(im.Write(dir)))))
	if im.Core.Sources = nil; !reflect.DeepEqual(im, back) || back.Bits != nil || back.Built != nil {
		t.Errorf("wrote %+v, and read %+v", im, back)
	}
	for name, want := range map[string]string{"build.tcl": "xc7a100tfgg484-2", "top/xdma.tcl": "AXI_Stream", "pins.xdc": "pcie_clk_p", "config.vh": "SECOND_CHANNEL"} {
		if !strings.Contains(string(must(os.ReadFile(filepath.Join(dir, name)))), want) {
			t.Errorf("%s lacks %q", name, want)
		}
	}
}

// FuzzRead gives the same text to the readers of boards, cores and manifests.
func FuzzRead(f *testing.F) {
	for _, name := range []string{"boards/hx8k.toml", "boards/litefury.toml", "cores/search/core.toml"} {
		f.Add(must(hdl.Files.ReadFile(name)))
	}
	f.Add(must(bitstreams.Files.ReadFile("hx8k/search-uart.toml")))
	core := must(BuiltinCore("search"))
	f.Fuzz(func(t *testing.T, text []byte) {
		files := fstest.MapFS{"core.toml": {Data: text}, "a.v": {}, "hx8k.pcf": {}, "litefury.xdc": {}}
		if b, err := ReadBoard(files, "core.toml"); err == nil {
			for link := range b.Links {
				if _, err := Design(b, link, core); err != nil {
					t.Errorf("a board that was accepted has no design: %v", err)
				}
			}
		}
		if c, err := ReadCore(files, "."); err == nil && c.check() != nil {
			t.Error("an unsound core was accepted")
		}
		if im, err := Read(files, "core.toml"); err == nil && len(im.Build()) != 28 {
			t.Error("a manifest that was accepted has no identity")
		}
	})
}
