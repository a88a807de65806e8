package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/accelnode/accelnode/ci/racktest"
	"github.com/accelnode/accelnode/host/identity"
	"github.com/accelnode/accelnode/host/wire"
)

func under(nodes ...*racktest.Node) racktest.Spec { return racktest.Spec{Join: nodes} }

// hasParent waits until a viewer sees a node below another.
func hasParent(t *testing.T, viewer, child, parent *racktest.Node) {
	t.Helper()
	racktest.Until(t, child.ID+" is below "+parent.ID, func() bool {
		m, _ := viewer.Tree().Find(child.ID)
		return m.Parent == parent.ID
	})
}

func TestTheTreeMendsItself(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for failovers")
	}
	t.Parallel()
	r := racktest.New(t, binary)
	r.Relayed = true
	a := r.Add(racktest.Spec{})
	b := r.Add(racktest.Spec{Join: []*racktest.Node{a}, Top: true})
	middle := r.Add(under(a, b))
	low := r.Add(under(middle, b))
	r.Settle()
	for _, row := range []string{`(?m)^` + a.ID + ` .* 0 .*cpu ×1 \d+%.*\n└─ ` + middle.ID + ` .* 1 .*\n   └─ ` + low.ID + ` .* 2 .*this node`, `(?m)^` + b.ID} {
		racktest.Until(t, "nodes draws "+row, func() bool { return regexp.MustCompile(row).MatchString(r.Must("nodes", "--node", low.Dir)) })
	}

	middle.Freeze()
	hasParent(t, a, low, b)
	r.Settle()
	middle.Thaw()
	hasParent(t, a, low, middle)

	low.Cut()
	r.Settle()
	racktest.Until(t, "it is alone", func() bool { return len(low.Tree()) == 1 })
	r.Must("run", "predict", "--frames", "0:2", "--node", low.Dir)
	low.Heal()

	a.Kill()
	hasParent(t, low, middle, b)
	r.Settle()
	if drawn := r.Must("nodes", "--node", b.Dir); !strings.Contains(drawn, "Absent:\n  "+a.ID) {
		t.Errorf("the dead node is not listed:\n%s", drawn)
	}
	late := r.Add(under(a, low)) // with a token of the dead node, through one that cannot admit
	a.Start()
	hasParent(t, late, middle, a)
	r.Settle()
}

func TestARackFromTheCommandLine(t *testing.T) {
	t.Parallel()
	f, r := newFolder(t), racktest.New(t, binary)
	a := r.Add(racktest.Spec{})
	b := r.Add(under(a))
	r.Settle()
	ann := func(format string, args ...any) *process {
		p := f.command(format, args...)
		p.Env = append(p.Env, identity.Variable+"=ann.pem")
		return p
	}
	ann("status --node %s", b.Address).fails(exitFailed, "cluster login")
	f.command("cluster token --state %s --user ann -o token", a.Dir).succeeds()
	f.command("serve --state c --listen %s --join %s --token-file token", racktest.FreeAddress(t), a.Address).fails(exitUsage, "not a token for a node")
	ann("cluster login --node %s --token-file token", b.Address).wait(exitDone)
	ann("cluster login --node %s --token-file token", a.Address).fails(exitFailed, "was spent")
	for _, secret := range []string{f.path("token"), f.path("ann.pem"), a.Dir + "/rack/authority.pem", b.Dir + "/rack/identity.pem", b.Dir + "/tag.key"} {
		if info, err := os.Stat(secret); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", secret, info, err)
		}
	}

	f.write("in.y4m", generate("moving", 70, 50, 5, "420").y4m())
	local := f.command("run predict in.y4m -o residual=-").succeeds()
	if !bytes.Equal(ann("run predict in.y4m -o residual=- --node %s", b.Address).succeeds(), local) {
		t.Error("a remote user got other bytes")
	}

	ann("drain --node %s", a.Address).fails(exitFailed, "ann is denied")
	f.command("drain %s --node %s", b.Address, a.Dir).succeeds()
	b.Stop()
	b.Start()
	f.command("run predict in.y4m -o mv.npy --node %s", b.Dir).fails(exitFailed, "drained")
	racktest.Until(t, "the others know", func() bool { return strings.Contains(r.Must("nodes", "--node", a.Dir), "draining") })
	f.command("drain --undo --node %s", b.Dir).succeeds()
	f.command("run predict in.y4m -o mv.npy --node %s", b.Dir).succeeds()

	f.command("cluster remove ann --node %s", b.Dir).wait(exitDone)
	racktest.Until(t, "the user is refused", func() bool { return ann("status --node %s", a.Address).Run() != nil })
	var list []wire.Admission
	f.check(json.Unmarshal(f.command("cluster list --json --node %s", a.Dir).succeeds(), &list))
	if len(list) != 3 || list[1].Name != b.Address || !list[1].Removed.IsZero() || list[2].Name != "ann" || list[2].Removed.IsZero() {
		t.Errorf("the list is %+v", list)
	}

	f.command("tag grant store:x -o x.tag --node %s", a.Dir).wait(exitDone)
	f.command("cluster remove %s --node %s", b.Address, a.Dir).wait(exitDone)
	f.command("tag revoke x.tag --node %s", a.Dir).fails(exitFailed, "before a node was removed")

	f.command("cluster init --state %s", a.Dir).fails(exitFailed, "in a rack already")
	f.command("cluster token --state %s -o other", b.Dir).fails(exitFailed, "level 0")
	f.command("cluster token --state %s -o other --expires 2h", a.Dir).fails(exitUsage, "1h")
	f.command("serve --state c --join %s", a.Address).fails(exitUsage, "--listen")
	f.command("serve --state c --listen 7410").fails(exitUsage, "HOST:PORT")
	f.command("serve --state c --listen %s", racktest.FreeAddress(t)).fails(exitUsage, "cluster init")
}

func TestTheRackToTry(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts five nodes")
	}
	t.Parallel()
	host, port, _ := net.SplitHostPort(racktest.FreeAddress(t))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	f, script := newFolder(t), exec.CommandContext(ctx, "../../ci/cluster.sh", binary)
	script.Env = append(append(os.Environ(), environment(f.dir)...), "RACK_HOST="+host, "RACK_PORT="+port, "TMPDIR="+f.dir, "OCL_ICD_VENDORS="+f.path("none"))
	script.Stderr, script.Cancel = t.Output(), func() error { return script.Process.Signal(syscall.SIGTERM) }
	out, err := script.StdoutPipe()
	f.check(err)
	f.check(script.Start())
	var state string
	for lines := bufio.NewScanner(out); lines.Scan() && !strings.HasPrefix(lines.Text(), "Ctrl-C"); {
		_, _ = fmt.Sscanf(lines.Text(), "  export ACCELNODE_NODE=%s", &state) // one line has it
	}
	until(func() bool {
		return state == "" || bytes.Count(f.command("nodes --node %s", state).succeeds(), []byte("cpu ×")) == 5
	})
	f.command("run predict --frames 0:2 --node %s", state).wait(exitDone)
	stop()
	_ = script.Wait() // it reports the cancellation
	if _, err := os.Stat(state); err == nil || state == "" {
		t.Errorf("the state directory %q is left", state)
	}
}
