//go:build release

package dist

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/ci/rig"
	"github.com/accelnode/accelnode/ci/rig/guest"
	"github.com/accelnode/accelnode/drivers/fpga/sim/simtest"
)

func TestMain(m *testing.M) {
	simtest.Share()
	os.Exit(m.Run())
}

// withDebian makes a guest boot Debian under systemd. A script fills the folder that appears there as /mnt.
func withDebian(t *testing.T, c *guest.Config, fill string, args ...string) {
	dir := t.TempDir()
	sh(t, dir, "mkdir mnt; cd mnt; "+fill, args...)
	sh(t, dir, `mke2fs -q -t ext4 -d "$1" root.img 2G; mke2fs -q -t ext4 -d mnt mnt.img 256M`, debian)
	c.Disks = []string{filepath.Join(dir, "root.img"), filepath.Join(dir, "mnt.img")}
	c.Modules = append(c.Modules, "crc32c_generic", "ext4")
	c.Kernel = append(c.Kernel, "systemd.mask=getty.target", "systemd.hostname=guest", "systemd.default_timeout_start_sec=600")
	c.Init = "mount -t ext4 /dev/vda /mnt; mount -t ext4 /dev/vdb /mnt/mnt; cd /mnt; mount --move . /; exec chroot . /lib/systemd/systemd"
}

// A system is a guest that runs Debian, and has the ordinary user ann.
type system struct{ *guest.Guest }

func booted(t *testing.T, g *guest.Guest) system {
	g.Must(t, `until [ -S /proc/1/root/run/systemd/private ]; do sleep 1; done`)
	s := system{g}
	s.root(t, `systemctl is-system-running --wait || systemctl --failed; useradd -m -k /dev/null ann`)
	return s
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// root runs a script that has to succeed at every step, and returns both of its outputs.
func (s system) root(t *testing.T, script string) string {
	t.Helper()
	script = "exec 2>&1; export PATH=/usr/local/bin:/usr/sbin:/usr/bin; trap '[ $? = 0 ] || journalctl -n 40' EXIT; " + script
	return s.Must(t, "chroot /proc/1/root /bin/sh -ec "+quote(script))
}

func (s system) ann(t *testing.T, script string) string {
	t.Helper()
	return s.root(t, "cd /home/ann; setpriv --reuid=ann --regid=ann --init-groups --reset-env sh -ec "+quote(script))
}

// TestService takes each kind of package through its life under real systemd. Each
// finds the store that the one before it left.
func TestService(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, nil, func(c *guest.Config) {
		withDebian(t, c, `mkdir old new; cp "$1"/*amd64* "$1"/*x86_64* old; cp "$2"/* new`, made, newer(t))
	})
	s := booted(t, r.Guest)
	const unpack = `tar -xf /mnt/%s/*.tar.gz -C /usr/local --strip-components=1; `
	for i, p := range []struct{ name, install, upgrade, remove string }{
		{"deb", "dpkg -i /mnt/old/*.deb", "dpkg -i /mnt/new/*.deb", "dpkg --purge accelnode"},
		{"rpm", "rpm -i --nodeps /mnt/old/*.rpm; systemctl enable --now accelnode", "rpm -U --nodeps /mnt/new/*.rpm", "rpm -e accelnode"},
		{
			"tarball",
			fmt.Sprintf(unpack, "old") + `install -D -m 644 /usr/local/share/accelnode/node.toml /etc/accelnode/node.toml
				systemd-sysusers; systemctl enable --now accelnode`,
			fmt.Sprintf(unpack, "new") + "systemctl daemon-reload; systemctl restart accelnode",
			"systemctl disable --now accelnode",
		},
	} {
		passed := t.Run(p.name, func(t *testing.T) {
			// With Type=notify, the service answers as soon as it has started.
			s.root(t, p.install+"; systemctl is-enabled accelnode; accelnode status")
			if i == 0 {
				mentions(t, s.ann(t, "A=accelnode"+mainJob+"accelnode store put clip in.y4m; accelnode status"), "on this machine's service", "ann")
				t.Run("Confined", s.testConfined)
				t.Run("Boards", s.testBoards)
				t.Run("Watchdog", s.testWatchdog)
			}
			const kept = "accelnode store get clip -o - | cmp - in.y4m"
			s.ann(t, kept)
			s.root(t, `echo '# mine' >>/etc/accelnode/node.toml; before=$(systemctl show -P MainPID accelnode)
				`+p.upgrade+`
				systemctl is-active accelnode; [ $(systemctl show -P MainPID accelnode) != $before ]; grep mine /etc/accelnode/node.toml`)
			s.ann(t, kept)
			s.root(t, p.remove+"; if systemctl is-active accelnode || [ -L /etc/systemd/system/*.wants/accelnode.service ]; then exit 1; fi")
		})
		if !passed {
			break
		}
	}
}

func (s system) testConfined(t *testing.T) {
	if complaints := s.root(t, "systemd-analyze verify --man=no accelnode.service"); complaints != "" {
		t.Error(complaints)
	}
	mentions(t, s.root(t, `cd /proc/$(systemctl show -P MainPID accelnode); stat -c 'user %U' .; cat status; ls root/home/ann || true`),
		"user accelnode\n", "NoNewPrivs:\t1", "Seccomp:\t2", "CapBnd:\t0000000000000000", "No such file")
	mentions(t, s.ann(t, "cat /var/lib/accelnode/tag.key || true"), "Permission denied")
}

// testBoards has the confined service use emulated boards, for a user who may not open them.
func (s system) testBoards(t *testing.T) {
	owned := s.root(t, fmt.Sprintf(`echo 'boards = [%q, %q]' >/etc/accelnode/node.toml
		udevadm trigger --settle -s usb -s vfio; systemctl restart accelnode; find /dev -user accelnode`, rig.FIFO, rig.PCIe))
	if strings.Count(owned, "/dev/bus/usb/") != 2 || strings.Count(owned, "/dev/vfio/") != 1 {
		t.Errorf("want the board's two chips and the card, and no other device:\n%s", owned)
	}
	for _, board := range []string{"fpga:" + rig.UART + ":fifo", "fpga:" + rig.PCIe} {
		said := s.ann(t, "accelnode run predict in.y4m -o board.npy --report report.json --on "+board+"; cmp mv.npy board.npy; cat report.json")
		if mentions(t, said, "on this machine's service", `"transfers"`); strings.Count(said, "accelnode: ") != 1 || strings.Contains(said, `"transfers": 0`) {
			t.Errorf("%s did not do the work:\n%s", board, said)
		}
	}
}

func (s system) testWatchdog(t *testing.T) {
	mentions(t, s.root(t, `show() { systemctl show -P $1 accelnode; }
		fed=$(show WatchdogTimestampMonotonic)
		while [ $(show WatchdogTimestampMonotonic) = $fed ]; do sleep 2; done
		[ $(show NRestarts) = 0 ]
		kill -STOP $(show MainPID)
		until [ $(show NRestarts) = 1 ] && [ $(show ActiveState) = active ]; do sleep 2; done
		journalctl -u accelnode`), "Watchdog timeout")
}
