//go:build dist

package dist

import (
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// TestPackages packs a build for this machine, with the flags that the other tests
// compile with. The release check takes what `make dist` itself builds.
func TestPackages(t *testing.T) {
	dir := t.TempDir()
	sh(t, repo, `CGO_ENABLED=0 go build -buildvcs=auto -ldflags=-s -o "$1/built" ./cmd/accelnode`, dir)
	const pack = `VERSION=1.2.3 SOURCE_DATE_EPOCH=1700000000 "$1/ci/dist/pack.sh" "$2" built built`
	var second sync.WaitGroup
	second.Go(func() {
		t.Run("Elsewhere", func(t *testing.T) {
			// It has other modes, times, paths and surroundings.
			sh(t, dir, `umask 077; mkdir -p copy/ci tmp; cp -R "$REPO/ci/dist" copy/ci
				for f in docs README.md CHANGELOG.md LICENSE go.mod go.sum; do cp -R "$REPO/$f" copy; done
				sleep 1; export TZ=Asia/Tokyo LC_ALL=C.UTF-8 TMPDIR="$PWD/tmp"; `+pack, "copy", "again")
		})
	})
	defer second.Wait()
	sh(t, dir, pack, repo, "out")
	second.Wait()

	t.Run("Reproducible", func(t *testing.T) {
		sums := sh(t, dir, `cd again; sha256sum -c ../out/SHA256SUMS`)
		mentions(t, sums, "accelnode_1.2.3_"+runtime.GOARCH+".deb: OK", ".rpm: OK", "accelnode-1.2.3-linux-"+runtime.GOARCH+".tar.gz: OK")
	})
	sh(t, dir, `dpkg-deb -x out/*.deb deb; mkdir -p tar/usr/local; tar -xf out/*.tar.gz -C tar/usr/local --strip-components=1`)

	t.Run("Contents", func(t *testing.T) {
		for _, list := range []string{`dpkg-deb -c out/*.deb`, `tar -tf out/*.tar.gz`, `rpm --dbpath "$PWD/db" -qlp out/*.rpm`} {
			mentions(t, sh(t, dir, list), "/bin/accelnode\n", "/node.toml\n", "/man1/accelnode.1.gz\n", "/man1/accelnode-store-put.1.gz\n",
				"/bash-completion/completions/accelnode\n", "/_accelnode\n", "/accelnode.fish\n", "/docs/install.md\n", "/copyright\n",
				"/udev/rules.d/60-accelnode-service.rules\n", "/systemd/system/accelnode.service\n", "/sysusers.d/accelnode.conf\n")
		}
		mentions(t, sh(t, dir, `cat deb/usr/share/doc/accelnode/third-party-notices`), "The Go Authors", "github.com/spf13/cobra ====\n\n ", "Apache License")
		if complaints := sh(t, dir, `zcat deb/usr/share/man/man1/* | man --warnings -l - 2>&1 >/dev/null`); complaints != "" {
			t.Errorf("the man pages: %s", complaints)
		}
	})
	for root, prefix := range map[string]string{"deb": "usr", "tar": "usr/local"} {
		t.Run("From "+root, func(t *testing.T) {
			runsAlone(t, filepath.Join(dir, root, prefix, "bin/accelnode"))
			// It warns of a key that it does not know, and still exits 0.
			if complaints := sh(t, dir, `mkdir -p $1/run/systemd; cp -R /lib/systemd/system $1/run/systemd
				systemd-analyze verify --root="$PWD/$1" --man=no --recursive-errors=no accelnode.service 2>&1`, root); complaints != "" {
				t.Errorf("systemd-analyze verify: %s", complaints)
			}
		})
	}
	t.Run("Commit", func(t *testing.T) {
		sh(t, repo, `commit=$("$1/deb/usr/bin/accelnode" version | awk '$1 == "commit" { print $2 }')
			[ ! -d .git ] || git merge-base --is-ancestor "$commit" HEAD`, dir)
	})
}
