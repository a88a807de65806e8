package buses

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/hdl"
)

func described(t *testing.T, names ...string) (got []string) {
	t.Helper()
	list, err := Named(names)
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range list {
		got = append(got, b.Describe().Name+" "+b.Type().Name)
	}
	return got
}

func TestNames(t *testing.T) {
	got := described(t, "usb:FT12ab", " USB: 1-2.3 , FIFO = ft9 ", "pcie:0A:00.1", "pcie:10000:e1:1f.7,type=LiteFury")
	if want := []string{"fpga:usb:FT12ab hx8k", "fpga:usb:1-2.3:fifo hx8k", "fpga:pcie:0000:0a:00.1 litefury", "fpga:pcie:10000:e1:1f.7 litefury"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for names, text := range map[string]string{
		"":                            "give usb:SERIAL",
		"FT12":                        "give usb:SERIAL",
		"usb:":                        "name a chip",
		"usb:*":                       "name a chip",
		`usb:a"b`:                     "name a chip",
		"usb:a,fifo=":                 "name a chip",
		"usb:a,":                      `cannot use ""`,
		"usb:a,usb:b":                 "repeat --board",
		"usb:a,fifo=b,fifo=c":         "once each",
		"pcie:03:00.0,fifo=b":         "on USB",
		"pcie:3:0.0":                  "as lspci prints it",
		"pcie:03:20.0":                "as lspci prints it",
		"pcie:03:00.0/..":             "as lspci prints it",
		"usb:a,type=litefury":         "has no uart link",
		"usb:a,type=other":            `no board "other"`,
		"usb:a usb:A":                 "a second time",
		"usb:a,fifo=c usb:b,fifo=c":   "a second time",
		"pcie:03:00.0 pcie:0:03:00.0": "as lspci prints it",
	} {
		if _, err := Named(strings.Split(names, " ")); !errors.Is(err, ErrUsage) || !strings.Contains(err.Error(), text) {
			t.Errorf("%s: got %v, want %q", names, err, text)
		}
	}
}

func TestFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("ACCELNODE_BOARDS", "")
	t.Setenv("XDG_CONFIG_HOME", dir)
	if got := described(t); got != nil {
		t.Fatalf("with no file: %q", got)
	}
	boards, _ := fs.Sub(hdl.Files, "boards")
	if err := os.CopyFS(filepath.Dir(File()), boards); err != nil {
		t.Fatal(err)
	}
	write := func(text string) {
		if err := os.WriteFile(File(), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	write("\ufeff# mine\r\n\r\nBoards = [\r\n  'usb:a,type=hx8k.toml',\r\n  'PCIE:03:00.0',\r\n]\r\n")
	if got := described(t); !slices.Equal(got, []string{"fpga:usb:a hx8k", "fpga:pcie:0000:03:00.0 litefury"}) {
		t.Errorf("got %q", got)
	}
	if got := described(t, "usb:b"); len(got) != 1 {
		t.Errorf("a name does not replace the file: %q", got)
	}
	for text, want := range map[string]string{"boards = ['x']": `boards.toml: "x": give`, "\nboard = []": `boards.toml:2: unknown key "board"`, "boards = 'usb:a'": "boards.toml:1:"} {
		write(text)
		if _, err := Named(nil); err == nil || errors.Is(err, ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	t.Setenv("ACCELNODE_BOARDS", filepath.Join(dir, "absent"))
	if _, err := Named(nil); err == nil {
		t.Error("a named file that is missing is no error")
	}
}

func FuzzParse(f *testing.F) {
	f.Add("usb:FT12,fifo=1-2.3,type=hx8k")
	f.Add("pcie:0000:03:00.0")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, name string) {
		if strings.Contains(name, "/") { // stay in dir
			return
		}
		s, err := Parse(name, dir)
		if err == nil && ((s.USB == "") == (s.PCIe == "") || strings.ContainsAny(s.USB+s.FIFO+s.PCIe, "\"'`$\\ ,*?\n")) {
			t.Errorf("%q gives %+v", name, s)
		}
	})
}
