// Package verilate turns Verilog and a C++ main into a program, with Verilator
// and the C++ compiler. Programs are kept under a hash of their sources. Any
// number of processes may ask for one at once, and only one of them builds it.
package verilate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/fpga/tool"
)

// CacheVariable names the environment variable that moves the programs out of
// the folder sim of drivers.CacheDir.
const CacheVariable = "ACCELNODE_SIM_CACHE"

// A Model is what a program is built from.
type Model struct {
	// Files are the Verilog, and main.cpp with its headers. The class is Vmodel.
	Files tool.Files
	Top   string
	Flags []string // for Verilator
	Trace bool     // main.cpp may write VCD
	Quick bool     // it runs so briefly that compiling quickly matters more
}

// Program returns the path of the model's program, and builds it if need be.
func (m *Model) Program(ctx context.Context) (string, error) {
	key := fmt.Sprint(m.Files.Hash(), m.Top, m.Flags, m.Trace, m.Quick)
	return cached(ctx, "model", key, func(dir string) error { return m.build(ctx, dir) })
}

// product is the name of what a build leaves in its folder.
const product = "product"

func (m *Model) build(ctx context.Context, dir string) error {
	if err := Installed(); err != nil {
		return err
	}
	if err := m.Files.Write(dir); err != nil {
		return err
	}
	args := []string{"--cc", "-O3", "--x-assign", "fast", "--x-initial", "fast", "--no-timing", "-Wno-fatal", "-Wno-lint", "-Wno-style",
		"--default-language", "1364-2005", "--prefix", "Vmodel", "--Mdir", "made", "--top-module", m.Top}
	// -O2 takes half as long again to compile a model, which then runs no faster.
	parts, trace, optimise := [][]string{{"verilated.cpp", "verilated_threads.cpp"}}, "-DVM_TRACE=0", "-O1"
	if m.Trace {
		args, parts, trace = append(args, "--trace"), append(parts, []string{"verilated_vcd_c.cpp"}), "-DVM_TRACE=1"
	}
	if m.Quick || m.Trace {
		optimise = "-O0"
	}
	if _, err := tool.Run(ctx, dir, "verilator", slices.Concat(args, m.Flags, m.Files.Verilog())...); err != nil {
		return err
	}
	about, err := tool.Run(ctx, dir, "verilator", "--getenv", "VERILATOR_ROOT")
	if err != nil {
		return err
	}
	include := filepath.Join(strings.TrimSpace(about), "include")
	flags := []string{"-std=gnu++17", "-w", "-pthread", "-I" + include, "-I" + filepath.Join(include, "vltstd")}
	rest := []string{"-Imade", trace, optimise}
	for _, part := range parts {
		library, err := runtimeLibrary(ctx, include, part, flags)
		if err != nil {
			return err
		}
		rest = append(rest, library)
	}
	made, err := fs.Glob(os.DirFS(dir), "made/*.cpp")
	if err != nil {
		return err
	}
	return compile(ctx, dir, append(made, "main.cpp"), append(flags, rest...))
}

// runtimeLibrary returns Verilator's own code, which every model shares.
func runtimeLibrary(ctx context.Context, include string, parts, flags []string) (string, error) {
	version, err := os.ReadFile(filepath.Join(include, "verilated_config.h"))
	if err != nil {
		return "", err
	}
	return cached(ctx, "runtime", fmt.Sprint(version, parts, flags, compiler()), func(dir string) error {
		return compile(ctx, dir, parts, append(slices.Clone(flags), "-O0", "-c"))
	})
}

// compile compiles sources as one, since parsing Verilator's headers is most of the work.
func compile(ctx context.Context, dir string, sources, flags []string) error {
	var all bytes.Buffer
	for _, name := range sources {
		fmt.Fprintf(&all, "#include %q\n", name)
	}
	if err := os.WriteFile(filepath.Join(dir, "all.cpp"), all.Bytes(), 0o666); err != nil {
		return err
	}
	_, err := tool.Run(ctx, dir, compiler(), append([]string{"all.cpp", "-o", product}, flags...)...)
	return err
}

func compiler() string { return cmp.Or(os.Getenv("CXX"), "g++") }

// Installed returns an error that says what to install, if a tool is missing.
func Installed() error {
	for _, name := range []string{"verilator", compiler()} {
		if _, err := exec.LookPath(name); err != nil {
			return fmt.Errorf("the simulator needs Verilator 5 and a C++ compiler, and %s is not installed (on Debian and Ubuntu: sudo apt install verilator g++)", name)
		}
	}
	return nil
}

// cached returns the file that build makes in a fresh folder, once for each key.
func cached(ctx context.Context, kind, key string, build func(dir string) error) (string, error) {
	root := os.Getenv(CacheVariable)
	if root == "" {
		if drivers.CacheDir() == "" {
			return "", errors.New("there is no cache folder to build the simulator in; set ACCELNODE_CACHE")
		}
		root = filepath.Join(drivers.CacheDir(), "sim")
	}
	path, err := filepath.Abs(filepath.Join(root, fmt.Sprintf("%s-%s-%.32s", kind, runtime.GOARCH, tool.Hash([]byte(key)))))
	if err != nil || built(path) {
		return path, err
	}
	if err := os.MkdirAll(root, 0o700); err != nil {
		return "", err
	}
	lock, err := takeLock(ctx, path+".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if built(path) {
		return path, nil
	}
	dir := path + ".build"
	defer os.RemoveAll(dir) //nolint:errcheck // the next build clears what is left
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return "", err
	}
	if err := build(dir); err != nil {
		return "", err
	}
	return path, os.Rename(filepath.Join(dir, product), path)
}

func built(path string) bool {
	file, err := os.Stat(path)
	return err == nil && drivers.Trusted(file)
}

func takeLock(ctx context.Context, path string) (*os.File, error) {
	f, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	for {
		if err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return f, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) || ctx.Err() != nil {
			return nil, errors.Join(cmp.Or(context.Cause(ctx), err), f.Close())
		}
		time.Sleep(50 * time.Millisecond)
	}
}
