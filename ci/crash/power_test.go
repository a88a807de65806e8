//go:build !race

package crash

import (
	"crypto/md5"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/ci/rig/guest"
)

// startUp mounts two disks so that nothing reaches them unasked, and starts the node.
const startUp = `
echo 0 > /proc/sys/vm/dirty_writeback_centisecs
mkdir -p /hot /cold
mount -t ext4 -o commit=3600,noauto_da_alloc /dev/vda /hot
mount -t ext4 -o commit=3600,noauto_da_alloc /dev/vdb /cold
printf 'devices = ["cpu"]\nstall = "1h"\nsandbox_time = "1h"\n[store]\ncold_dir = "/cold/objects"\n' > node.toml
accelnode serve --state /hot/state --config node.toml >log 2>&1 &
until grep -q serving log; do kill -0 $! || { cat log; exit 1; }; sleep 0.1; done
`

// The job goes in small pieces, so that the power fails when some are saved.
const job = "predict store:clip --raw 128x128:gray --search 3 --memory 1500KiB --threads 1"

func TestALossOfPowerAndAFullDiskLoseNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it boots a virtual machine twice")
	}
	dir, program := t.TempDir(), guest.Build(t, "./cmd/accelnode")
	config := guest.Config{Files: map[string]string{"/bin/accelnode": program}, Modules: []string{"crc32c_generic", "ext4"}}
	for _, name := range []string{"hot", "cold"} {
		disk := filepath.Join(dir, name)
		check(t, exec.Command("/sbin/mkfs.ext4", "-q", "-m0", "-b4096", disk, "24M").Run())
		config.Disks = append(config.Disks, disk)
	}
	sums := map[string]string{}
	for i, name := range []string{"clip", "a", "b"} {
		data := make([]byte, 128*128*80)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(data)
		config.Files["/tmp/"+name], sums[name] = filepath.Join(dir, name), fmt.Sprintf("%x", md5.Sum(data))
		check(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	local := exec.Command(program, strings.Fields("run "+strings.Replace(job, "store:", "", 1)+" --node none --on cpu -o residual=-")...)
	local.Dir, local.Env = dir, append(os.Environ(), "XDG_CACHE_HOME="+dir)
	residual, err := local.Output()
	check(t, err)
	sums["residual"] = fmt.Sprintf("%x", md5.Sum(residual))

	g := guest.Boot(t, config)
	run := func(script string) string { return g.Must(t, "export ACCELNODE_NODE=/hot/state\n"+script) }
	run(startUp + `
cp a /hot/unsynced
accelnode store put clip clip
accelnode store put replaced a
accelnode store gc --cold-after 0s
accelnode store put replaced b
accelnode store put removed b
# This put stalls after more than one piece of its upload.
(cat a a; sleep 1h) 2>&- | accelnode store put clip - >&- 2>&- &
until [ $(ls /hot/state/store/objects | wc -l) = 3 ]; do sleep 0.1; done
accelnode submit ` + job + ` -o residual=store:residual
until [ $(find /hot/state/store/objects -type f -size +200k | wc -l) = 4 ]; do sleep 0.1; done
accelnode store put last a`)
	g.Kill()

	g = guest.Boot(t, config)
	if out := run(startUp + "cat /hot/unsynced 2>&- | md5sum"); strings.Contains(out, sums["a"]) {
		t.Fatal("a file that was never synced has survived, so this test shows nothing")
	}
	t.Log(run(`accelnode status --wait --json | grep -E '"(state|resumed|done)"'`))

	said := run(`
accelnode store put last /dev/zero 2>&1 && exit 1
cat /dev/zero >/cold/filler 2>&- || cat /dev/zero >/hot/filler 2>&- || sync
accelnode store gc --cold-after 0s 2>&1 | tail -n 1
accelnode run convert store:clip --raw 128x128:gray -o store:last 2>&1 && exit 1
accelnode store rm removed`)
	if strings.Count(said, "\n") != 3 || strings.Count(said, "disk is full") != 3 {
		t.Errorf("a put, a move and a job on a full disk said:\n%s", said)
	}

	got := run(`
for name in clip replaced last residual; do accelnode store get $name -o - | md5sum; done
find /hot/state/store/objects /cold/objects -type f | wc -l`)
	if want := fmt.Sprintf("%s  -\n%s  -\n%s  -\n%s  -\n4\n", sums["clip"], sums["b"], sums["a"], sums["residual"]); got != want {
		t.Errorf("the sums and the number of files are\n%swant\n%s", got, want)
	}
}
