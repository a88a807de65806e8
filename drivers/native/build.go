package native

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/pack/abi"
)

// command returns the compiler and its options. Floats are never contracted or
// relaxed, so wider vectors change no result. With DWARF 4, GNU ld gives the
// user's own file for an undefined symbol.
func command() []string {
	words := append(strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc")),
		"-shared", "-fPIC", "-O3", "-gdwarf-4", "-fvisibility=hidden", "-fno-strict-aliasing",
		"-ffp-contract=off", "-fno-fast-math", "-fno-math-errno",
		"-Werror=implicit-function-declaration", "-Werror=return-type", "-Wl,-z,defs")
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		words = append(words, "-mavx2", "-mfma")
	}
	return words
}

// build returns the shared library for some source, from the cache if it can.
func build(ctx context.Context, o origin) ([]byte, error) {
	const cache drivers.Cache = name
	key := fmt.Sprintf("%q", append(command(), runtime.GOARCH, abi.Header, o.source))
	if library, ok := cache.Get(key); ok {
		return library, nil
	}
	library, err := compile(ctx, o)
	if err == nil {
		cache.Put(key, library)
	}
	return library, err
}

// compile works in an empty folder, so that source can include nothing from
// the user's working directory.
func compile(ctx context.Context, o origin) ([]byte, error) {
	words := command()
	compiler, err := exec.LookPath(words[0])
	if err != nil {
		return nil, fmt.Errorf("compile %s: there is no C compiler named %s; install one (apt install gcc), name another in CC, or give the pack a built library", o.file, words[0])
	}
	if compiler, err = filepath.Abs(compiler); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "accelnode-cc")
	if err != nil {
		return nil, fmt.Errorf("compile %s: %w", o.file, err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	const source, library = "kernel.c", "kernel.so"
	err = errors.Join(
		os.WriteFile(filepath.Join(dir, abi.HeaderName), []byte(abi.Header), 0o600),
		os.WriteFile(filepath.Join(dir, source), []byte(o.source), 0o600))
	if err != nil {
		return nil, fmt.Errorf("compile %s: %w", o.file, err)
	}
	cmd := exec.CommandContext(ctx, compiler, append(words[1:], "-I.", "-o", library, source, "-lm")...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "LC_ALL=C")
	if log, err := cmd.CombinedOutput(); err != nil {
		log = bytes.ReplaceAll(log, []byte(dir+"/"), nil)
		return nil, fmt.Errorf("%s does not compile: %s", o.file, firstError(string(log), err))
	}
	return os.ReadFile(filepath.Join(dir, library))
}

// firstError picks the line of a compiler's log that says what is wrong.
func firstError(log string, exit error) string {
	for line := range strings.Lines(log) {
		line = strings.TrimSpace(line)
		switch {
		case strings.Contains(line, "fatal error: "):
			return line + "; to use a header of the pack's, list it before the source in the manifest"
		case strings.Contains(line, " error: "), strings.Contains(line, "undefined reference"):
			return line
		}
	}
	return fmt.Sprintf("%v: %.500q", exit, log)
}
