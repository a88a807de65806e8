//go:build dist || release

package dist

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var repo, _ = filepath.Abs("../..")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sh runs a script that has to succeed at every step, and returns its output. The
// script has the arguments as $1 and so on, and the checkout as $REPO.
func sh(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-eu", "-c", script, "sh"}, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "REPO="+repo), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", script, args, err, out, &stderr)
	}
	return string(out)
}

// mentions checks that a text has each phrase.
func mentions(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// mainJob is a script that codes a clip and gets it back. $A is the program.
const mainJob = `
	$A run filter -o in.y4m --frames :3 --size 64x48
	$A run predict in.y4m -o vectors=mv.npy -o residual=res.y4m --block 16 --search 16
	$A run reconstruct res.y4m mv.npy -o back.y4m --block 16
	cmp in.y4m back.y4m
	if cmp -s in.y4m res.y4m; then exit 1; fi
`

// runsAlone runs the main job outside the checkout, with an empty home and nothing to call on.
func runsAlone(t *testing.T, program string) {
	t.Helper()
	sh(t, t.TempDir(), `mkdir home; ln -s "$1" accelnode; A="env -i HOME=$PWD/home ACCELNODE_NODE=none ./accelnode"`+mainJob, program)
}
