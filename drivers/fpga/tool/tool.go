// Package tool runs the FPGA tools on sources that are held in memory.
package tool

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Files are the contents of a folder, by their paths in it.
type Files map[string][]byte

func (f Files) names() []string { return slices.Sorted(maps.Keys(f)) }

// Verilog returns the paths of the Verilog: the headers, then the modules.
func (f Files) Verilog() (names []string) {
	for _, ext := range []string{".vh", ".v"} {
		for _, name := range f.names() {
			if strings.EqualFold(path.Ext(name), ext) {
				names = append(names, name)
			}
		}
	}
	return names
}

// Hash returns a hash of all the paths and contents.
func (f Files) Hash() string {
	var all []byte
	for _, name := range f.names() {
		all = fmt.Appendf(all, "%s %d\n%s", name, len(f[name]), f[name])
	}
	return Hash(all)
}

// Hash returns the SHA-256 of data, in hex.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Write puts the files into a folder, which it makes if need be.
func (f Files) Write(dir string) error {
	for name, data := range f {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(name, data, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// Run runs a tool in a folder and returns all that it printed. If it fails, the
// error is the first line that speaks of one, or else the last line.
func Run(ctx context.Context, dir, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) } // with the tool's children
	printed, err := cmd.CombinedOutput()
	text := string(printed)
	switch {
	case err == nil:
		return text, nil
	case ctx.Err() != nil:
		return text, context.Cause(ctx)
	case strings.TrimSpace(text) == "":
		return text, fmt.Errorf("%s: %w", name, err)
	}
	lines := strings.Split(strings.TrimSpace(text), "\n")
	at := slices.IndexFunc(lines, func(line string) bool {
		return strings.Contains(line, "ERROR") || strings.Contains(line, "%Error") || strings.Contains(line, "error:")
	})
	if at < 0 {
		at = len(lines) - 1
	}
	return text, fmt.Errorf("%s: %s", name, strings.TrimSpace(lines[at]))
}
