package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/wire"
)

// served prepares a command for the folder's node.
func (f folder) served(format string, args ...any) *process {
	return f.command(format+" --node st", args...)
}

func (f folder) same(name string, got, want []byte) {
	f.t.Helper()
	if !bytes.Equal(got, want) {
		f.t.Errorf("%s has %d bytes that differ from the %d wanted", name, len(got), len(want))
	}
}

func (f folder) stored() map[string]wire.Stored {
	var list wire.Listing
	f.check(json.Unmarshal(f.served("store ls --json").succeeds(), &list))
	objects := map[string]wire.Stored{}
	for _, o := range list.Objects {
		objects[o.Name] = o
	}
	return objects
}

// submit submits a job, and waits for it to succeed.
func (f folder) submit(line string) {
	f.t.Helper()
	f.served("status --wait %s", f.served("submit %s", line).succeeds()).succeeds()
}

func TestAStoredFileIsTheFile(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.serve(`devices = ["cpu"]`)
	f.write("in.y4m", generate("moving", 70, 50, 5, "420").y4m())
	f.command("run convert in.y4m -o in.MKV").wait(0)
	f.command("run convert in.y4m -o in.png --frames 0:1").succeeds()
	f.command("run convert in.y4m -o in.yuv").succeeds()
	// A conversion would drop the last chunk of this sound.
	f.write("in.wav", []byte("RIFF\x34\x00\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00\x40\x1f\x00\x00\x40\x1f\x00\x00\x01\x00\x08\x00data\x04\x00\x00\x00abcdLIST\x04\x00\x00\x00INFO"))
	for name, options := range map[string]string{"in.y4m": "--region 32x16+8+4 --frames 2:4", "in.MKV": "", "in.png": "", "in.yuv": "--raw 70x50:yuv420p", "in.wav": ""} {
		f.served("store put x %s", name).succeeds()
		f.served("store get store:x -o back-%s", name).succeeds()
		f.same(name, f.read("back-"+name), f.read(name))
		f.same("the conversion of "+name, f.served("run convert store:x -o - %s", options).succeeds(), f.command("run convert %s -o - %s", name, options).succeeds())
	}
	for _, data := range [][]byte{nil, bytes.Repeat([]byte("pipe"), 1<<18)} {
		f.served("store put piped -").piping(bytes.NewReader(data)).succeeds()
		f.same("the pipe", f.served("store get piped -o -").succeeds(), data)
	}
	f.served("store put version /proc/version").succeeds()
	if got := f.served("store get version -o -").succeeds(); !bytes.HasPrefix(got, []byte("Linux")) {
		t.Errorf("a file that has no size came back as %q", got)
	}
}

func TestJobsReadAndWriteTheStore(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.serve(`devices = ["cpu"]`)
	c := generate("moving", 70, 50, 5, "420p10")
	f.write("in.y4m", c.y4m())
	f.served("store put clip in.y4m").succeeds()
	f.submit("predict store:clip --search 4 -o store:mv.npy -o cost=store:cost.npy -o prediction=store:pred.y4m -o residual=store:res.y4m")
	f.served("store gc --cold-after 0s").succeeds()
	f.served("run predict - --search 4 -o cost=store:piped -o local.npy").piping(bytes.NewReader(c.y4m())).succeeds()
	objects := f.stored()
	if !objects["res.y4m"].Cold || !objects["res.y4m"].Recipe || objects["piped"].Recipe {
		t.Errorf("the store has %+v", objects)
	}
	f.check(exec.Command("find", f.path("st/cold"), "-name", objects["res.y4m"].ID, "-delete").Run())
	for _, name := range []string{"mv.npy", "cost.npy", "pred.y4m", "res.y4m"} {
		f.served("store get %s -o %[1]s", name).succeeds()
	}
	f.hasCoding(oracle(c, 16, 4))
	f.same("the cost from a pipe", f.served("store get piped -o -").succeeds(), f.read("cost.npy"))
	sameClip(t, "the reconstruction", parseY4M(t, f.served("run reconstruct store:res.y4m local.npy -o -").succeeds()), c)

	f.write("st/store/objects/"+objects["piped"].ID, []byte("damage"))
	f.served("store get piped -o damaged.npy").fails(exitFailed, "store:piped", "fragment 0", "is damaged")
	f.served("store gc --verify").fails(exitFailed, "store:piped", "fragment 0")
	f.served("store rm piped pred.y4m cost.npy").succeeds()
	if listing := string(f.served("store ls").succeeds()); !strings.Contains(listing, "video u16") || strings.Contains(listing, "piped") {
		t.Errorf("the listing is\n%s", listing)
	}

	for line, phrase := range map[string]string{
		"submit predict in.y4m -o store:x":                 "reads only the store",
		"submit predict store:clip -o x.npy":               "writes only to the store",
		"submit predict store:clip":                        "-o [NAME=]store:OUTPUT",
		"run predict store:clip -o store:clip":             "both an input and an output",
		"run predict store:clip -o store:a/b/c":            "cannot be a name",
		"run store:clip in.y4m -o x.npy":                   "not a script",
		"run predict --pack store:clip":                    "not a pack",
		"store get clip":                                   "-o FILE",
		"store get res.y4m -o res.png":                     "only Y4M",
		"store gc --cold-after -1s":                        "give a time",
		"submit predict store:clip -o store:x --frames 9:": "past its end",
	} {
		f.served("%s", line).fails(exitUsage, phrase)
	}
	f.served("store get absent -o x").fails(exitFailed, "store:absent", "no such object")
	f.command("store copy").fails(exitUsage, "unknown command")
	f.command("run predict store:clip -o x.npy").fails(exitUsage, "--node", "./store:clip")
	f.holds("st", "node.toml", "in.y4m", "local.npy", "mv.npy", "cost.npy", "pred.y4m", "res.y4m")
}

func TestScriptsAndPacksAreStored(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.serve(`devices = ["cpu"]`)
	f.write("in.y4m", generate("moving", 70, 50, 2, "420").y4m())
	f.command("kernels new soften").wait(exitDone)
	f.check(errors.Join(
		os.WriteFile(f.path("soften/.hidden"), []byte("kept"), 0o700), os.Mkdir(f.path("soften/empty"), 0o755), os.Symlink("../in.y4m", f.path("soften/link"))))
	for name, path := range map[string]string{"clip": "in.y4m", "pack": "soften", "job": "soften/soften.star"} {
		f.served("store put %s %s", name, path).succeeds()
	}
	f.served("store get pack -o copy").succeeds()
	f.served("store get pack -o copy").fails(exitUsage, "exists already")
	if out, err := exec.Command("diff", "-r", "--no-dereference", f.path("soften"), f.path("copy")).CombinedOutput(); err != nil {
		t.Errorf("the folder came back changed: %v\n%s", err, out)
	}
	if info, err := os.Stat(f.path("copy/.hidden")); err != nil || info.Mode() != 0o700 {
		t.Errorf("a file lost its mode: %v, %v", info, err)
	}
	f.submit("store:job store:clip -o store:out --pack store:pack")
	f.served("store rm job pack").succeeds()
	f.check(os.Remove(f.path("st/store/objects/" + f.stored()["out"].ID)))
	local := f.command("run soften/soften.star in.y4m --pack soften -o -")
	local.wait(exitDone)
	f.same("the repaired output", f.served("store get out -o -").succeeds(), local.stdout.Bytes())
}

func TestATagSharesAStoredScript(t *testing.T) {
	t.Parallel()
	const ann, bob = 61001, 61002
	f := newFolder(t)
	f.serve(`devices = ["cpu"]`)
	f.write("in.y4m", generate("flat", 8, 8, 1, "mono").y4m())
	f.write("none.star", []byte("def main(v):\n  return select(v.y, greater(v.y, 0))"))
	f.served("store put none none.star").as(ann).succeeds()
	const job = "run store:61001/none in.y4m -o store:empty"
	f.served(job).as(bob).fails(exitFailed, "denied")
	granting := f.served("tag grant store:none --rights r -o -").as(ann)
	granting.wait(exitDone)
	f.write("tag", granting.stdout.Bytes())
	f.served(job + " --tag-file tag").as(bob).succeeds()
	f.same("an empty output", f.served("store get empty -o -").as(bob).succeeds(), f.command("run none.star in.y4m -o -").succeeds())
}
