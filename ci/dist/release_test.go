//go:build release

package dist

import (
	"path/filepath"
	"strings"
	"testing"
)

// made is what `make dist` left, and debian the system that ci/tools/release.sh did.
var made, debian = filepath.Join(repo, "dist"), filepath.Join(repo, ".tools/debian")

// newer returns a folder with the same program, packed as version 999.
func newer(t *testing.T) string {
	dir := t.TempDir()
	sh(t, repo, `VERSION=999 ci/dist/pack.sh "$1" bin/amd64/accelnode bin/amd64/accelnode`, dir)
	return dir
}

func TestLintian(t *testing.T) {
	t.Parallel()
	t.Log(sh(t, made, `sha256sum -c SHA256SUMS; lintian --allow-root --fail-on error *_amd64.deb *_arm64.deb`))
	mentions(t, sh(t, t.TempDir(), `dpkg-deb -x "$1"/*_arm64.deb .; go version -m usr/bin/accelnode`, made), "GOARCH=arm64")
}

// TestClones is of the last commit, where the others are of the files as they are.
func TestClones(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sh(t, dir, `git clone -q "file://$REPO" one; (umask 077; git clone -q "file://$PWD/one" deep/two)
		make -C one build dist; (umask 077; TZ=Asia/Tokyo make -C deep/two dist)`)
	if sums := sh(t, dir, `cd deep/two/dist; sha256sum -c ../../../one/dist/SHA256SUMS`); strings.Count(sums, ": OK") != 6 {
		t.Errorf("want three packages for each of two processors:\n%s", sums)
	}
	program := filepath.Join(dir, "one/bin/accelnode")
	runsAlone(t, program)
	mentions(t, sh(t, dir, `"$1" version`, program), "commit "+strings.TrimSpace(sh(t, dir, `git -C one rev-parse HEAD`)))
	mentions(t, sh(t, dir, `cp -R one/examples/outside mine; cd mine
		go mod edit -replace github.com/accelnode/accelnode=../one; CGO_ENABLED=0 go run -trimpath .`), "[20 10 30 30 30 20 40]")
}
