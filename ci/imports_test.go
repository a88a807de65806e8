// Package ci holds checks of the project as a whole.
package ci

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const module = "github.com/accelnode/accelnode/"

// mayImport gives, for each top-level folder, the others that it may import.
var mayImport = map[string][]string{
	"cmd":        {"rm", "drivers", "kernels", "host"},
	"ci":         {"rm", "drivers", "kernels", "host"},
	"examples":   {"rm", "drivers", "kernels", "host"},
	"rm":         {"drivers", "host"},
	"drivers":    {"host", "hdl", "bitstreams"},
	"kernels":    {"host", "hdl", "bitstreams"},
	"host":       {},
	"hdl":        {},
	"bitstreams": {},
}

// level orders the parts of rm. None reaches a higher one, even through a
// package that has no level.
var level = map[string]int{"rm": 5, "rm/fed": 4, "rm/educe": 3, "rm/place": 2, "rm/plan": 1, "rm/mem": 1}

func TestImportsPointOneWay(t *testing.T) {
	imports := readImports(t, os.DirFS(".."))
	if !slices.Contains(imports["host/graph"], "host/stream") {
		t.Fatalf("the module's source was not found: %v", imports)
	}
	for _, fault := range faults(imports) {
		t.Error(fault)
	}
}

func TestWrongImportsAreFound(t *testing.T) {
	importing := func(pkg string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(`package p; import "` + module + pkg + `"`)}
	}
	got := faults(readImports(t, fstest.MapFS{
		"drivers/cpu/a.go":     importing("kernels/add"),
		"host/task/a_arm64.go": importing("rm"),
		"host/task/a_test.go":  importing("drivers"),
		"rm/educe/a.go":        importing("rm/mem"),
		"rm/monitor/a.go":      importing("rm/educe"),
		"rm/plan/a.go":         importing("rm/monitor"),
		"util/a.go":            importing("host/task"),
	}))
	want := []string{
		"drivers/cpu may not import kernels/add",
		"host/task may not import rm",
		"rm/plan may not depend on rm/educe",
		"util may not import host/task",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// readImports lists the module's packages that each folder imports outside its
// tests, whatever the build tags.
func readImports(t *testing.T, root fs.FS) map[string][]string {
	imports := map[string][]string{}
	err := fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && name != "." && strings.HasPrefix(d.Name(), "."):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if pkg, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
				imports[path.Dir(name)] = append(imports[path.Dir(name)], pkg)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return imports
}

func faults(imports map[string][]string) (found []string) {
	for pkg, direct := range imports {
		for _, dep := range direct {
			if from, to := prefix(pkg, 1), prefix(dep, 1); from != to && !slices.Contains(mayImport[from], to) {
				found = append(found, pkg+" may not import "+dep)
			}
		}
		own := level[prefix(pkg, 2)]
		for dep := range reach(imports, pkg, map[string]bool{}) {
			if own > 0 && level[prefix(dep, 2)] > own {
				found = append(found, pkg+" may not depend on "+dep)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// reach adds to seen all that pkg imports, directly or not.
func reach(imports map[string][]string, pkg string, seen map[string]bool) map[string]bool {
	for _, dep := range imports[pkg] {
		if !seen[dep] {
			seen[dep] = true
			reach(imports, dep, seen)
		}
	}
	return seen
}

// prefix returns the first n folders of a package's path.
func prefix(pkg string, n int) string {
	parts := strings.Split(pkg, "/")
	return path.Join(parts[:min(n, len(parts))]...)
}
