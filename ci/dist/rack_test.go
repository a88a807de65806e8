//go:build release

package dist

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/monitor"
)

// A host runs systemd and sshd in namespaces of its own. It is the id of its first process.
type host string

func startHost(t *testing.T, name, key string) host {
	// Its systemd needs a cgroup to call the root.
	group := strings.TrimSpace(sh(t, "", `mktemp -d "$(findmnt -nft cgroup2 -o TARGET)/accelnode-test.XXXXXX"`))
	t.Cleanup(func() { sh(t, "", `find "$1" -depth -type d -delete`, group) })
	f, err := os.Open(group)
	check(t, err)
	defer f.Close()
	cmd := exec.CommandContext(t.Context(), "testdata/host.sh", debian, t.TempDir(), name, key)
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC | syscall.CLONE_NEWCGROUP,
		UseCgroupFD: true, CgroupFD: int(f.Fd()), Setsid: true, Pdeathsig: syscall.SIGKILL,
	}
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it was killed
	h := host(strconv.Itoa(cmd.Process.Pid))
	sh(t, "", `until [ "$(cat /proc/$1/comm)" = systemd ] && [ -S /proc/$1/root/run/systemd/private ]; do [ -e /proc/$1/root/ ]; sleep 0.2; done`, string(h))
	h.run(t, "systemctl is-system-running --wait || systemctl --failed; systemctl start ssh; useradd -m ann")
	return h
}

func (h host) run(t *testing.T, script string) string {
	t.Helper()
	return sh(t, "", `nsenter -a -t $1 env -i PATH=/usr/sbin:/usr/bin sh -ec "$2"`, string(h), script)
}

func (h host) ann(t *testing.T, script string) string {
	t.Helper()
	return h.run(t, "cd /home/ann; setpriv --reuid=ann --regid=ann --init-groups --reset-env sh -ec "+quote(script))
}

// A rack is the hosts of the example inventory. The first holds their bridge, and
// Ansible runs in its network, from which nothing else can be reached.
type rack struct {
	dir   string
	hosts []host
}

func startRack(t *testing.T) rack {
	r := rack{dir: t.TempDir()}
	sh(t, r.dir, `ssh-keygen -q -t ed25519 -N '' -f key; echo "* $(cat "$1/etc/ssh/ssh_host_ed25519_key.pub")" >known`, debian)
	for i := 1; i <= 3; i++ {
		h := startHost(t, fmt.Sprint("node", i), filepath.Join(r.dir, "key.pub"))
		r.hosts = append(r.hosts, h)
		sh(t, "", `hub="nsenter -n -t $1 ip" own="nsenter -n -t $2 ip"
			[ $3 != 1 ] || $hub link add hub up type bridge
			$hub link add port$3 up master hub type veth peer name eth0 netns $2
			$own address add 192.0.2.$3/24 dev eth0; $own link set eth0 up`, string(r.hosts[0]), string(h), strconv.Itoa(i))
	}
	return r
}

// play runs the example playbook, and returns what Ansible printed.
func (r rack) play(t *testing.T, options string) string {
	t.Helper()
	return sh(t, r.dir, `export HOME=$PWD ANSIBLE_PIPELINING=1 LC_ALL=C.UTF-8
		nsenter -n -t $1 ansible-playbook -i "$REPO/deploy/ansible/inventory.yml" "$REPO/deploy/ansible/site.yml" -e ansible_become=false \
			-u root --private-key key --ssh-common-args "-F none -o UserKnownHostsFile=$PWD/known" -T 60 `+options, string(r.hosts[0]))
}

// tree returns the level of each live node, its links and whether it is drained, by address.
func (r rack) tree(t *testing.T) string {
	var reply wire.NodesReply
	check(t, json.Unmarshal([]byte(r.hosts[2].ann(t, "accelnode nodes --json")), &reply))
	address := map[string]string{}
	for _, m := range reply.Nodes {
		address[m.ID] = m.Address
	}
	var text strings.Builder
	for _, m := range reply.Nodes {
		fmt.Fprintf(&text, "%s%s level %d under [%s] drained %t\n", m.Address, m.Absent, m.Level, address[m.Primary], m.Draining)
	}
	return text.String()
}

func TestRole(t *testing.T) {
	t.Parallel()
	r := startRack(t)
	whole := []string{
		"192.0.2.1:7410 level 0 under [] drained false",
		"192.0.2.2:7410 level 0 under [] drained false",
		"192.0.2.3:7410 level 1 under [192.0.2.1:7410] drained false",
	}
	// The job below is too small to leave its node otherwise.
	const config = `-e '{"accelnode_config": "[spread]\nwhen = \"always\"\npiece = \"20ms\""}'`
	r.play(t, config)
	mentions(t, r.tree(t), whole...)
	if again := r.play(t, config); len(regexp.MustCompile(`changed=0 +unreachable=0 +failed=0`).FindAllString(again, -1)) != 3 {
		t.Errorf("the second run changed something:\n%s", again)
	}
	r.hosts[0].ann(t, "A=accelnode"+mainJob+"accelnode store put clip in.y4m")
	r.sharesAJob(t)

	// A mistake stops at the first node, and the next run takes up from there.
	packages := "-e accelnode_packages=" + newer(t)
	mentions(t, r.play(t, packages+" -e accelnode_config=mistake || echo it stopped"), "it stopped")
	for _, h := range r.hosts[1:] {
		h.run(t, `accelnode status; [ $(dpkg-query -W -f '${Version}' accelnode) != 999 ]`)
	}
	r.play(t, packages)
	mentions(t, r.tree(t), whole...)
	r.wereDrainedInTurn(t)
	if sums := r.hosts[0].ann(t, "md5sum <in.y4m"); sums != r.hosts[2].ann(t, "accelnode store get clip -o - | md5sum") {
		t.Error("the upgrade lost a stored object")
	}
}

// sharesAJob checks that an ordinary user's job runs on every node, and gives the bytes of a local run.
func (r rack) sharesAJob(t *testing.T) {
	var report monitor.Report
	check(t, json.Unmarshal([]byte(r.hosts[2].ann(t, `accelnode run filter --node none -o long.y4m
		accelnode run denoise long.y4m -o local.y4m --node none
		accelnode run denoise long.y4m -o rack.y4m --report report.json
		cmp local.y4m rack.y4m; cat report.json`)), &report))
	if report.Rack == nil || len(report.Rack.Nodes) != len(r.hosts) {
		t.Fatalf("the job did not go to every node: %+v", report.Rack)
	}
	for _, n := range report.Rack.Nodes {
		if n.Pieces == 0 {
			t.Errorf("%s did no work", n.Address)
		}
	}
}

// wereDrainedInTurn checks that each node was upgraded and restarted while it alone was drained.
func (r rack) wereDrainedInTurn(t *testing.T) {
	last := ""
	for i, h := range r.hosts {
		h.run(t, `[ $(dpkg-query -W -f '${Version}' accelnode) = 999 ]; [ ! -e /etc/accelnode/token ]`)
		log := h.run(t, "journalctl -u accelnode -o cat")
		m := regexp.MustCompile(`(?s)time=(\S+) level=INFO msg=maintenance drained=true.*msg=stopped.*msg=serving.*time=(\S+) level=INFO msg=maintenance drained=false`).FindStringSubmatch(log)
		if m == nil || m[1] < last {
			t.Fatalf("node%d was not drained, restarted and resumed after %q:\n%s", i+1, last, log)
		}
		last = m[2]
	}
}
