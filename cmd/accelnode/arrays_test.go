package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The cases are in Python, beside the NumPy and SciPy that judge them.
func TestArrayJobsAgainstSciPy(t *testing.T) { judge(t, "testdata/arrays.py") }
func TestTrainingAgainstSciPy(t *testing.T)  { judge(t, "testdata/train.py") }

func judge(t *testing.T, program string) {
	f := newFolder(t)
	cases, err := filepath.Abs(program)
	f.check(err)
	python := exec.CommandContext(t.Context(), "/usr/bin/python3", "-B", cases)
	python.Dir = f.dir
	python.Env = append(os.Environ(), append(environment(filepath.Dir(binary)), "ACCELNODE="+binary)...)
	if out, err := python.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
