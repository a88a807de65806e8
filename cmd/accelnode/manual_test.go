//go:build !race

package main

// These tests hold the README and docs to the product. docs/contributing.md says how
// a page marks its examples.

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/ci/racktest"
)

const checkout, tutorial = "../..", "docs/tutorial.md"

// A manualPage is Markdown, with its code apart from its prose.
type manualPage struct {
	name   string // from the top of the checkout
	prose  string
	blocks []codeBlock
}

// A codeBlock is fenced code. Its mark is "needs", "setup" or "", from a comment on the line before.
type codeBlock struct{ mark, remark, language, text string }

var fence = regexp.MustCompile("(?ms)(?:^<!-- (needs|setup): ([^\n]+) -->\n)?^ *```(\\w*)\n(.*?)^ *```$")

func parsePage(name, text string) manualPage {
	p := manualPage{name: name, prose: fence.ReplaceAllString(text, "")}
	for _, m := range fence.FindAllStringSubmatch(text, -1) {
		p.blocks = append(p.blocks, codeBlock{m[1], m[2], m[3], m[4]})
	}
	return p
}

func readManual(t *testing.T) (pages []manualPage) {
	top := folder{t, checkout}
	for _, pattern := range []string{"README.md", "CHANGELOG.md", "docs/*.md", "docs/*/*.md"} {
		paths, _ := filepath.Glob(top.path(pattern))
		if len(paths) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, path := range paths {
			name := strings.TrimPrefix(path, checkout+"/")
			pages = append(pages, parsePage(name, string(top.read(name))))
		}
	}
	return pages
}

var (
	quoteOrComment = regexp.MustCompile(`'[^']*'|"[^"$]*"|(?m)(^| )#.*|\\\n`)
	separator      = regexp.MustCompile(`\$?\(|[|&;)"\n\x60]`)
)

// simpleCommands returns the words of each command in shell code. Quoted text is left out.
func simpleCommands(code string) (all [][]string) {
	for _, command := range separator.Split(quoteOrComment.ReplaceAllString(code, " "), -1) {
		if words := strings.Fields(strings.TrimPrefix(command, "$ ")); len(words) > 0 {
			all = append(all, words)
		}
	}
	return all
}

// examplePrelude ends the nodes that a page starts, and stands in for a microphone, a
// screen and a browser. go sees the checkout, with the cache and settings of whoever tests.
const examplePrelude = `trap 'for p in $(jobs -p); do kill $p; done; wait' EXIT
arecord() { cat in.wav; }
ffplay() { ffmpeg -v error -i - -f null -; }
xdg-open() { [[ $1 == http* ]]; }
go() { XDG_CACHE_HOME=$OWN_CACHE XDG_CONFIG_HOME=$OWN_CONFIG command go -C "$CHECKOUT" "$@"; }
set -ex -o pipefail
`

var (
	// examplePrograms are all that a block with no mark may call, so none can change the machine.
	examplePrograms = strings.Fields("accelnode arecord cat cc cmp export ffmpeg ffplay go kill unset wait xdg-open")
	serveLine       = regexp.MustCompile(`(?m)^accelnode serve .*--state (\S+).*&( +#.*)?$`)
	hostAndPort     = regexp.MustCompile(`\b[a-z0-9.]+:[1-9]\d{3}\b`)
	namedFile       = regexp.MustCompile(`^(?:#|//) (\w+\.\w+)\n`)
)

// session saves the files that a page shows, and returns its commands as one script.
func (p manualPage) session(f folder) string {
	var code string
	for _, b := range p.blocks {
		if m := namedFile.FindStringSubmatch(b.text); m != nil {
			f.write(m[1], []byte(b.text))
		}
		if b.mark == "setup" {
			code += strings.ReplaceAll(b.remark, "; ", "\n") + "\n"
		}
		if b.language == "sh" && b.mark != "needs" {
			code += b.text
		}
	}
	const remedy = "put <!-- needs: WHAT --> on the line before its block"
	for _, words := range simpleCommands(code) {
		if !slices.Contains(examplePrograms, words[0]) {
			f.t.Fatalf("%s is not run by this test; %s", words[0], remedy)
		}
	}
	free := map[string]string{}
	code = hostAndPort.ReplaceAllStringFunc(code, func(address string) string {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			f.t.Fatalf("%s is another machine; %s", address, remedy)
		}
		if free[address] == "" {
			free[address] = racktest.FreeAddress(f.t)
		}
		return free[address]
	})
	code = strings.ReplaceAll(code, "/var/lib/accelnode", "state")
	// A person sees a node start before typing the next command.
	return serveLine.ReplaceAllString(code, "$0\nuntil accelnode status --node $1 &>/dev/null; do kill -0 $$!; sleep 0.1; done")
}

// exampleInputs makes the files that pages take for granted.
func exampleInputs(t *testing.T) folder {
	f := newFolder(t)
	f.tool("ffmpeg", strings.Fields(`-v error -f lavfi -i testsrc2=size=64x48:rate=25:duration=1.28 -f lavfi -i sine=duration=0.2
		in.y4m original.y4m -vf noise=alls=9 decoded.y4m coded.mp4 -t 0.2 in.mp4 -t 0.2 in.mkv -t 0.2 talk.mkv in.wav
		-frames 1 -s 400x320 photo.jpg -frames 1 photo.png -frames 1 -s 16x16 logo.png`)...)
	for name, shape := range map[string][]int{
		"volume": {140, 8, 8}, "kernel": {3, 3, 3}, "counts": {8, 8}, "sobel": {3, 3}, "taps": {5}, "table": {256}, "signal": {600},
		"a": {100, 8}, "b": {8, 100}, "vectors": {300, 2}, "codebook": {4, 2},
	} {
		count := 1
		for _, n := range shape {
			count *= n
		}
		a := array{"<i2", shape, make([]int, count)}
		for i := range a.values {
			a.values[i] = i % 601
		}
		f.write(name+".npy", a.npy())
	}
	return f
}

// TestManualExamplesRun runs each page's commands in order, in a folder of its own.
func TestManualExamplesRun(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs every example")
	}
	t.Parallel()
	inputs := exampleInputs(t)
	top, err := filepath.Abs(checkout)
	inputs.check(err)
	for _, p := range readManual(t) {
		if !slices.ContainsFunc(p.blocks, func(b codeBlock) bool { return b.language == "sh" && b.mark != "needs" }) {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			f := newFolder(t)
			if p.name != tutorial { // which starts from nothing
				f.check(os.CopyFS(f.dir, os.DirFS(inputs.dir)))
				f.check(os.Symlink(filepath.Join(top, "examples"), f.path("examples")))
			}
			f.write("page.sh", []byte(examplePrelude+p.session(f)))
			f.tool("env", "CHECKOUT="+top, "OWN_CACHE="+os.Getenv("XDG_CACHE_HOME"), "OWN_CONFIG="+os.Getenv("XDG_CONFIG_HOME"),
				"ACCELNODE_SERVICE=no-service", "bash", "page.sh")
			if p.name == tutorial {
				f.changed("in.y4m", "out.y4m", "crisp.y4m")
			}
		})
	}
}

// changed checks that each output is as long as the input, and differs from it.
func (f folder) changed(input string, outputs ...string) {
	in := parseY4M(f.t, f.read(input))
	for _, name := range outputs {
		out := parseY4M(f.t, f.read(name))
		if len(out.frames) != len(in.frames) || slices.Equal(out.samples(out.frames[1]), in.samples(in.frames[1])) {
			f.t.Errorf("%s is not a changed copy of %s", name, input)
		}
	}
}

var codeSpan = regexp.MustCompile("`[^`]+`")

// unknownWords returns what is wrong with each command of accelnode and make that a
// page shows, in any block or in its prose, whether or not it is run.
func (p manualPage) unknownWords(t *testing.T, makefile string) (faults []string) {
	var commands [][]string
	for _, b := range p.blocks {
		commands = append(commands, simpleCommands(b.text)...)
	}
	root := rootCommand()
	root.InitDefaultCompletionCmd()
	for _, span := range codeSpan.FindAllString(p.prose, -1) {
		for _, words := range simpleCommands(strings.Trim(span, "`")) {
			if _, _, err := root.Find(words[:1]); err == nil && strings.Contains(span, " --") && words[0][0] != '-' {
				words = append([]string{root.Name()}, words...) // as in `store gc --verify`
			}
			commands = append(commands, words)
		}
	}
	for _, words := range commands {
		var err error
		switch {
		case words[0] == root.Name():
			err = checkCommandLine(t, root, words[1:])
		case words[0] == "make" && len(words) > 1 && !strings.Contains(makefile, "\n"+words[1]+":"):
			err = fmt.Errorf("the Makefile has no target %s", words[1])
		}
		if err != nil {
			faults = append(faults, fmt.Sprintf("%s: %v", strings.Join(words, " "), err))
		}
	}
	return faults
}

var literalWord = regexp.MustCompile(`^[a-z]+$`)

// checkCommandLine checks that a command exists, with its job and flags. Values may be placeholders.
func checkCommandLine(t *testing.T, root *cobra.Command, args []string) error {
	cmd, rest, err := root.Find(args)
	if err != nil || len(rest) == 0 {
		return err
	}
	options := []string{"help"}
	switch named := literalWord.MatchString(rest[0]); {
	case named && strings.HasSuffix(synopsis(cmd), "COMMAND ..."):
		return fmt.Errorf("%s has no command %s", cmd.Name(), rest[0])
	case cmd.DisableFlagParsing && isScript(rest[0]):
		return nil // only a run can tell its options
	case cmd.DisableFlagParsing && named:
		job, err := loadJob(t.Context(), rest[0], registry())
		if err != nil {
			return err
		}
		for _, o := range job.Options {
			options = append(options, o.Flag())
		}
	}
	for _, arg := range rest {
		flag, _, _ := strings.Cut(strings.Trim(arg, "[]"), "=")
		flag = strings.TrimSuffix(flag, "[")
		long, isLong := strings.CutPrefix(flag, "--")
		if isLong && cmd.Flags().Lookup(long) == nil && !slices.Contains(options, long) ||
			len(flag) == 2 && flag[0] == '-' && cmd.Flags().ShorthandLookup(flag[1:]) == nil {
			return fmt.Errorf("%s has no flag %s", cmd.Name(), flag)
		}
	}
	return nil
}

var (
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// links returns the file, from the top of the checkout, and any anchor of each link within it.
func (p manualPage) links() (all []string) {
	for _, m := range markdownLink.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, ""), -1) {
		if target := m[1]; target[0] == '#' {
			all = append(all, p.name+target)
		} else if !strings.Contains(target, "://") {
			all = append(all, filepath.Join(filepath.Dir(p.name), target))
		}
	}
	return all
}

// brokenLinks returns each link that leads to no file or heading, and each page of docs that no link leads to.
func brokenLinks(pages []manualPage) (faults []string) {
	anchors, unlinked := map[string]bool{}, map[string]bool{}
	for _, p := range pages {
		unlinked[p.name] = true
		for _, m := range heading.FindAllStringSubmatch(p.prose, -1) {
			anchors[p.name+"#"+strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")] = true
		}
	}
	for _, p := range pages {
		for _, link := range p.links() {
			file, _, hasAnchor := strings.Cut(link, "#")
			if _, err := os.Stat(filepath.Join(checkout, file)); err != nil || hasAnchor && !anchors[link] {
				faults = append(faults, fmt.Sprintf("%s: %s does not exist", p.name, link))
			}
			if file != p.name {
				delete(unlinked, file)
			}
		}
	}
	delete(unlinked, "README.md")
	for _, name := range slices.Sorted(maps.Keys(unlinked)) {
		faults = append(faults, "no page links to "+name)
	}
	return faults
}

func TestManualNamesWhatExists(t *testing.T) {
	t.Parallel()
	pages, makefile := readManual(t), string(folder{t, checkout}.read("Makefile"))
	for _, p := range pages {
		for _, fault := range p.unknownWords(t, makefile) {
			t.Errorf("%s: %s", p.name, fault)
		}
	}
	for _, fault := range brokenLinks(pages) {
		t.Error(fault)
	}
}

func TestManualMistakesAreFound(t *testing.T) {
	t.Parallel()
	p := parsePage("docs/cli.md", strings.ReplaceAll(`# The 'run' command
[Good](#the-run-command), [bad](#other), [gone](gone.md) and 'store gc --deep'.
<!-- needs: a board -->
'''sh
accelnode run predict --block 8 --on fpga -o - | accelnode run predict - --blur 2
accelnode fpga flash && accelnode run guess
accelnode fpga test -x    # accelnode nothing
make test; make tea
'''`, "'", "`"))
	got := append(p.unknownWords(t, "\ntest:"), brokenLinks([]manualPage{p})...)
	want := []string{"no flag --blur", "no command flash", "guess", "no flag -x", "no target tea", "no flag --deep", "#other does not", "gone.md does not", "no page links"}
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("found %q, want %q", got, want)
	}
}
