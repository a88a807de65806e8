package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The cases are in Python, beside the NumPy and SciPy that judge them.
func TestArrayJobsAgainstSciPy(t *testing.T) {
	f := newFolder(t)
	cases, err := filepath.Abs("testdata/arrays.py")
	f.check(err)
	python := exec.CommandContext(t.Context(), "/usr/bin/python3", "-B", cases)
	python.Dir = f.dir
	python.Env = append(os.Environ(), append(environment(filepath.Dir(binary)), "ACCELNODE="+binary)...)
	if out, err := python.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
