//go:build !race

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/accelnode/accelnode/ci/racktest"
	"github.com/accelnode/accelnode/host/wire"
)

// soakJobs take an input and an output. Two are cut in time, one stays serial, and one spawns.
var soakJobs = []string{"predict %s --search 8 -o residual=%s", "denoise %s -o %s", "histogram %s -o %s", "soften.star %s -o %s"}

// A soakClip is a file, with what a local run of each job makes of it.
type soakClip struct {
	name string
	data []byte
	want [][]byte
}

func (s *soak) makeClips() {
	s.write("soften.star", []byte("def twice(v):\n  return blur(compute(blur(v, sigma = 1)), sigma = 2)\ndef main(v):\n  return spawn(twice, v)"))
	for i, c := range []clip{generate("noise", 96, 64, 32, "420"), generate("moving", 70, 50, 24, "420p10")} {
		made := soakClip{name: fmt.Sprintf("clip%d.y4m", i), data: c.y4m()}
		s.write(made.name, made.data)
		for _, job := range soakJobs {
			local := s.command("run "+job+" --on cpu", made.name, "-")
			local.wait(exitDone)
			made.want = append(made.want, local.stdout.Bytes())
		}
		s.clips = append(s.clips, made)
	}
}

// A soakUser does one chore after another, each with a node, a clip and a job of its own.
type soakUser struct {
	*soak
	name   string
	random *rand.Rand
	// become makes a process the user's, and address is where the user reaches a node.
	become  func(*process)
	address func(*racktest.Node) string

	node   *racktest.Node
	clip   soakClip
	job    int
	named  int
	got    []byte // the last output that was compared
	began  time.Time
	before int64             // the turmoil then
	stored map[string][]byte // what a node has acknowledged, with nil for a removal
}

// admitUsers makes three: the nodes' own, another Unix user, and a remote one.
func (s *soak) admitUsers() {
	dir := func(n *racktest.Node) string { return n.Dir }
	unix := s.command("").as(61001).SysProcAttr
	s.users = []*soakUser{
		{name: "root", address: dir, become: func(*process) {}},
		{name: "61001", address: dir, become: func(p *process) { p.SysProcAttr = unix }},
		{name: "ann", address: func(n *racktest.Node) string { return n.Address }, become: func(p *process) {
			p.Env = append(p.Env, "ACCELNODE_IDENTITY="+s.path("ann.pem"))
		}},
	}
	for i, u := range s.users {
		u.soak, u.random, u.node, u.stored = s, rand.New(rand.NewPCG(*chaosSeed, uint64(i+1))), s.lasting[0], map[string][]byte{}
	}
	token := s.command("cluster token --state %s --user ann -o -", s.lasting[0].Dir)
	token.wait(exitDone)
	_, err := s.users[2].ask(token.stdout.Bytes(), "cluster login --token-file -")
	s.check(err)
	for _, u := range s.users {
		for _, c := range s.clips {
			_, err := u.ask(nil, "store put %s %[1]s", c.name)
			s.check(err)
		}
	}
}

// errWrong matches what no fault excuses.
var errWrong = errors.New("it is wrong")

// A chore that needs only its own node must succeed whatever happens to the others.
type chore struct {
	name  string
	alone bool
	do    func(*soakUser) error
}

var chores = []chore{
	{"runs", true, func(u *soakUser) error { return u.gives(u.want(), nil, "run "+soakJobs[u.job], u.clip.name, "-") }},
	{"runs through pipes", true, func(u *soakUser) error { return u.gives(u.want(), u.clip.data, "run "+soakJobs[u.job], "-", "-") }},
	{"runs from the store", false, func(u *soakUser) error {
		return u.gives(u.want(), nil, "run "+soakJobs[u.job], "store:"+u.clip.name, "-")
	}},
	{"runs into the store", false, func(u *soakUser) error {
		return u.store(u.newName(), u.want(), u.clip.data, "run "+fmt.Sprintf(soakJobs[u.job], "-", "store:%s"))
	}},
	{"runs of a broken file", true, func(u *soakUser) error {
		_, err := u.ask(u.clip.data[:len(u.clip.data)-100], "run predict - -o residual=-")
		return refused(err, "standard input")
	}},
	{"submits", false, func(u *soakUser) error { return u.submit(false) }},
	{"submits that are cancelled", false, func(u *soakUser) error { return u.submit(true) }},
	{"puts, gets and removals", false, (*soakUser).putAndRemove},
	{"runs that are cancelled", true, (*soakUser).cancel},
	{"clients that die in a run", true, func(u *soakUser) error { return u.die("run predict - -o residual=never.y4m") }},
	{"clients that die in a put", true, func(u *soakUser) error {
		name := u.newName()
		u.stored[name] = nil
		return u.die("store put " + name + " -")
	}},
	{"tags granted and revoked", false, (*soakUser).share},
	{"collections", false, func(u *soakUser) error {
		_, err := u.ask(nil, "store gc --cold-after 0s --verify")
		return err
	}},
}

func (u *soakUser) do(c chore) {
	u.clip, u.job = u.clips[u.random.IntN(len(u.clips))], u.random.IntN(len(soakJobs))
	u.began, u.before = time.Now(), u.turmoil.Load()
	node, victim := u.move(), u.victim.Load()
	err := c.do(u)
	switch {
	case err == nil:
		u.count(c.name)
	case errors.Is(err, errWrong):
		u.t.Errorf("%s: %s, of %s: %v", time.Now().Format(time.TimeOnly), c.name, u.name, err)
	case u.troubled() && (!c.alone || node == victim || node == u.victim.Load() || u.missed(u.began, node)):
		u.count("chores that a fault made fail, with an error")
		u.t.Logf("%s: %v", c.name, err)
	case u.starved.Load() > u.began.UnixNano():
		u.count("chores that failed, with an error, while the machine stood still")
		u.t.Logf("%s: %v", c.name, err)
	default:
		u.t.Errorf("%s: %s, of %s, with no fault to blame: %v", time.Now().Format(time.TimeOnly), c.name, u.name, err)
	}
}

// troubled reports whether the rack has been less than whole during the chore.
func (u *soakUser) troubled() bool {
	return u.before%2 == 1 || u.before != u.turmoil.Load() || u.missed(u.began, u.Nodes...)
}

// move picks the node for the next commands.
func (u *soakUser) move() *racktest.Node {
	u.node = u.Nodes[u.random.IntN(len(u.Nodes))]
	return u.node
}

func (u *soakUser) want() []byte { return u.clip.want[u.job] }

func (u *soakUser) newName() string {
	u.named++
	return fmt.Sprint("object", u.named)
}

func (u *soakUser) prepare(format string, args ...any) *process {
	p := u.command(format+" --node "+u.address(u.node), args...)
	u.become(p)
	return p
}

// finish waits for a process that has started. It is wrong to hang, or to fail without saying why.
func (u *soakUser) finish(p *process) error {
	patience, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	stop := context.AfterFunc(patience, func() { _ = p.Process.Kill() })
	defer stop()
	err := p.Wait()
	if err == nil {
		return nil
	} else if p.ProcessState.ExitCode() != exitFailed || !strings.Contains(p.stderr.String(), "accelnode: ") {
		err = fmt.Errorf("%w: %w", errWrong, err)
	}
	return fmt.Errorf("%s on node %s: %w: %s", p.Args[1:len(p.Args)-2], u.node.Address, err, bytes.TrimSpace(p.stderr.Bytes()))
}

// ask runs a command, and returns its output.
func (u *soakUser) ask(input []byte, format string, args ...any) ([]byte, error) {
	p := u.prepare(format, args...).piping(bytes.NewReader(input))
	err := p.Start()
	if err == nil {
		err = u.finish(p)
	}
	return p.stdout.Bytes(), err
}

// gives runs a command whose output is known.
func (u *soakUser) gives(want, input []byte, format string, args ...any) error {
	got, err := u.ask(input, format, args...)
	if u.got = got; err == nil && !bytes.Equal(got, want) {
		return fmt.Errorf("%w: %s gave %d bytes that differ from the %d wanted", errWrong, fmt.Sprintf(format, args...), len(got), len(want))
	} else if err == nil {
		u.count("outputs compared")
	}
	return err
}

// refused turns the error of a command that has to fail, for some reason, into nil.
func refused(err error, reason string) error {
	if err == nil {
		return fmt.Errorf("%w: it did not fail with %q", errWrong, reason)
	} else if strings.Contains(err.Error(), reason) {
		return nil
	}
	return err
}

// store runs a command that writes an object, and reads that from any node.
func (u *soakUser) store(name string, want, input []byte, format string) error {
	delete(u.stored, name)
	if _, err := u.ask(input, format, name); err != nil {
		return err
	}
	u.stored[name] = want
	u.move()
	return u.gives(want, nil, "store get %s -o -", name)
}

func (u *soakUser) putAndRemove() error {
	name := u.newName()
	if err := u.store(name, u.clip.data, u.clip.data, "store put %s -"); err != nil || u.random.IntN(3) == 0 {
		return err
	}
	delete(u.stored, name)
	if u.random.IntN(2) == 0 {
		_, err := u.ask(nil, "store rm %s", name)
		if err == nil {
			u.stored[name] = nil
		}
		return err
	}
	err := u.store(name, u.want(), u.want(), "store put %s -")
	if errors.Is(err, errWrong) && bytes.Equal(u.got, u.clip.data) && u.troubled() {
		return errors.New("a node that was cut off gave the object that had been replaced")
	}
	return err
}

func (u *soakUser) submit(cancel bool) error {
	name := u.newName()
	id, err := u.ask(nil, "submit "+soakJobs[u.job], "store:"+u.clip.name, "store:"+name)
	if err == nil && cancel {
		_, err = u.ask(nil, "cancel %s", id)
	}
	if err != nil {
		return err
	}
	u.move()
	if _, err = u.ask(nil, "status --wait %s", id); err == nil {
		u.stored[name] = u.want()
	} else if cancel {
		return refused(err, "cancelled")
	}
	return err
}

// stall starts a command, and returns once that has read much of the clip, and waits for the rest.
func (u *soakUser) stall(line string) (*process, error) {
	p := u.prepare("%s", line)
	in, err := p.StdinPipe()
	if err = cmp.Or(err, p.Start()); err != nil {
		return nil, err
	}
	if _, err := in.Write(u.clip.data[:len(u.clip.data)*3/4]); err != nil {
		return nil, cmp.Or(u.finish(p), err)
	}
	return p, nil
}

func (u *soakUser) die(line string) error {
	p, err := u.stall(line)
	if err == nil {
		_, _ = p.Process.Kill(), p.Wait()
	}
	return err
}

func (u *soakUser) cancel() error {
	p, err := u.stall("run convert - -o " + os.DevNull)
	if err != nil {
		return err
	}
	var list wire.StatusReply
	text, err := u.ask(nil, "status --json")
	err = cmp.Or(err, json.Unmarshal(text, &list))
	for _, j := range list.Jobs {
		if j.Name == "convert" && j.User == u.name && (j.State == wire.Running || j.State == wire.Waiting) {
			_, err = u.ask(nil, "cancel %s", j.ID)
		}
	}
	if err != nil {
		_, _ = p.Process.Kill(), p.Wait()
		return err
	}
	return refused(u.finish(p), "cancelled")
}

// share lets the next user read a clip, and takes that back.
func (u *soakUser) share() error {
	tag, err := u.ask(nil, "tag grant store:%s --rights r --expires 1m -o -", u.clip.name)
	if err != nil {
		return err
	}
	other := u.users[1]
	if u == other {
		other = u.users[2]
	}
	reader := &soakUser{soak: u.soak, become: other.become, address: other.address, node: u.move()}
	const get = "store get %s/%s -o - --tag-file -"
	if err := reader.gives(u.clip.data, tag, get, u.name, u.clip.name); err != nil {
		return err
	}
	if _, err := u.ask(tag, "tag revoke -"); err != nil {
		return err
	}
	_, err = reader.ask(tag, get, u.name, u.clip.name)
	return refused(err, "is revoked")
}

// tidy checks that the store has all that was acknowledged, and nothing that was removed. It leaves only the clips.
func (u *soakUser) tidy() {
	for {
		u.began, u.before = time.Now(), u.turmoil.Load()
		if err := u.checkStore(); err == nil || !u.troubled() {
			if clear(u.stored); err != nil {
				u.t.Errorf("%s: the store of %s: %v", time.Now().Format(time.TimeOnly), u.name, err)
			}
			return
		}
		time.Sleep(time.Second)
	}
}

func (u *soakUser) checkStore() error {
	u.move()
	var list wire.Listing
	text, err := u.ask(nil, "store ls --json")
	err = cmp.Or(err, json.Unmarshal(text, &list))
	for name, want := range u.stored {
		if want != nil {
			err = errors.Join(err, u.gives(want, nil, "store get %s -o -", name))
		}
	}
	var names []string
	for _, o := range list.Objects {
		if want, known := u.stored[o.Name]; known && want == nil {
			err = errors.Join(err, fmt.Errorf("%s is there, though it was removed or never finished", o.Name))
		} else if strings.HasPrefix(o.Name, "object") {
			names = append(names, o.Name)
		}
	}
	if err != nil || len(names) == 0 {
		return err
	}
	clear(u.stored)
	_, err = u.ask(nil, "store rm %s", strings.Join(names, " "))
	return err
}
