package tag_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/tag"
)

var (
	all  = wire.Object{Kind: wire.Any, Owner: "ann", Name: wire.Any}
	clip = wire.Object{Kind: wire.Store, Owner: "ann", Name: "clip"}
	noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestADerivedTagIsNeverStronger(t *testing.T) {
	a := must(tag.Open(t.TempDir()))
	root := must(a.Issue("ann", wire.Grant{Object: all, Rights: wire.AllRights}))
	want := wire.Grant{Object: clip, Rights: wire.Read, Expires: noon, To: "bob"}
	weak := must(root.Derive(want))
	for _, more := range []wire.Grant{{Object: all}, {Rights: wire.Read | wire.Write}, {To: "cy"}} {
		if _, err := weak.Derive(more); err == nil {
			t.Errorf("it gave %+v", more)
		}
	}
	later := must(weak.Derive(wire.Grant{Expires: noon.Add(time.Hour)}))
	if got := later.Grant(); got != want || a.Check(later, "bob", noon.Add(-time.Second)) != nil || a.Check(later, "bob", noon) == nil {
		t.Errorf("it gives %+v", got)
	}
	if must(tag.Open(t.TempDir())).Check(root, "ann", noon) == nil {
		t.Error("another node takes the tag")
	}
}

func TestRevocationFollowsTheChain(t *testing.T) {
	a := must(tag.Open(t.TempDir()))
	root := must(a.Issue("ann", wire.Grant{Object: clip, Rights: wire.Read}))
	child, sibling := must(root.Derive(wire.Grant{})), must(root.Derive(wire.Grant{}))
	grandchild, bobs := must(child.Derive(wire.Grant{})), must(a.Issue("bob", root.Grant()))
	working := func() (list string) {
		for i, t := range []tag.Tag{root, child, sibling, grandchild, bobs} {
			if a.Check(t, "cy", noon) == nil {
				list += "rcsgb"[i : i+1]
			}
		}
		return list
	}
	if err := a.Revoke(child); err != nil || working() != "rsb" {
		t.Errorf("%v; %s work", err, working())
	}
	if err := a.RevokeAll("ann"); err != nil || working() != "b" {
		t.Errorf("%v; %s work", err, working())
	}
	if err := a.Check(must(a.Issue("ann", root.Grant())), "cy", noon); err != nil {
		t.Error(err)
	}
}

func TestSaltEndsWhatTheKeyAloneCouldGrant(t *testing.T) {
	dir, grant := t.TempDir(), wire.Grant{Object: clip, Rights: wire.Read}
	a, removed := must(tag.Open(dir)), must(tag.Open(t.TempDir()))
	if err := removed.Adopt(a.Key()); err != nil {
		t.Fatal(err)
	}
	standing, granted := must(a.Standing("ann", grant)), must(removed.Issue("ann", grant))
	if err := a.Check(granted, "bob", noon); err != nil || !must(a.Salt("secret")) || must(a.Salt("secret")) {
		t.Fatalf("the tag is refused, or the salt is not new just once: %v", err)
	}
	// It has the form of a standing tag, but is for anyone.
	link := base64.RawURLEncoding.EncodeToString(must(json.Marshal(struct {
		wire.Grant
		Issuer string `json:"issuer"`
	}{grant, "ann"})))
	mac := hmac.New(sha256.New, a.Key())
	mac.Write([]byte(link))
	forged := must(tag.Parse(tag.Prefix + "." + link + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))))
	later := must(a.Issue("ann", grant))
	for _, a := range []*tag.Authority{a, must(tag.Open(dir))} {
		if a.Check(granted, "bob", noon) == nil || a.Check(standing, "bob", noon) == nil || a.Check(forged, "bob", noon) == nil {
			t.Error("Bob can use a tag that the removed node can make")
		}
		if err := errors.Join(a.Check(standing, "ann", noon), a.Check(later, "bob", noon)); err != nil {
			t.Error(err)
		}
	}
}

func TestDamagedStateIsNeverIgnored(t *testing.T) {
	for _, name := range []string{"tag.key", "tag.salt", "revoked.json"} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, name), []byte("{"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := tag.Open(dir); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// FuzzParse checks that no change to a tag is accepted, each single one first.
func FuzzParse(f *testing.F) {
	a := must(tag.Open(f.TempDir()))
	text := must(must(a.Issue("ann", wire.Grant{Object: all, Rights: wire.AllRights})).Derive(wire.Grant{Object: clip})).Text()
	for i := range text {
		f.Add(uint(i), 1, "A")
	}
	f.Add(uint(len(text)), 0, "\n")
	f.Add(uint(0), 0, "")
	f.Fuzz(func(t *testing.T, at uint, cut int, put string) {
		start := int(min(at, uint(len(text))))
		changed := text[:start] + put + text[start+min(max(cut, 0), len(text)-start):]
		parsed, err := tag.Parse(changed)
		if accepted := err == nil && a.Check(parsed, "ann", noon) == nil; accepted != (changed == text) {
			t.Errorf("%q: accepted is %v", changed, accepted)
		}
	})
}
