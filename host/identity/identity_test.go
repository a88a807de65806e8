package identity_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/accelnode/accelnode/host/identity"
	"github.com/accelnode/accelnode/rm/fed/cluster"
)

func token(t testing.TB) *identity.Identity {
	dir := t.TempDir()
	if _, err := cluster.Init(dir); err != nil {
		t.Fatal(err)
	}
	id, err := cluster.Token(dir, identity.User, "Zoë, O=x", cluster.TokenLife)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func TestATokenSurvivesEditors(t *testing.T) {
	id := token(t)
	text := string(id.Text())
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, variant := range map[string]string{
		"as it is": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "CR": strings.ReplaceAll(text, "\n", "\r"), "a mark": "\ufeff" + text,
		"UTF-16": wide, "spaced": "\n " + strings.ReplaceAll(text, "\n", " \n\n\t"), "no last line end": strings.TrimSpace(text),
	} {
		got, err := identity.Read(strings.NewReader(variant))
		if want := (identity.Peer{ID: id.ID, Role: identity.User, Name: "Zoë, O=x", Token: true}); err != nil || got.Peer != want || !got.Key().Equal(id.Key()) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if printed := fmt.Sprintf("%+v", id); strings.Contains(printed, strings.Trim(fmt.Sprint(id.Key().Seed()), "[]")) {
		t.Error("printing shows the key")
	}
}

func TestPartsOfTwoTokensAreNone(t *testing.T) {
	parts := func() []string { return strings.SplitAfter(string(token(t).Text()), "-----END CERTIFICATE-----\n") }
	ours, theirs := parts(), parts()
	for i := range ours {
		for _, part := range []string{theirs[i], ""} {
			if _, err := identity.Read(strings.NewReader(strings.Replace(strings.Join(ours, ""), ours[i], part, 1))); err == nil {
				t.Errorf("it was read with another part %d", i)
			}
		}
	}
}

func TestEndlessFileIsRefused(t *testing.T) {
	if _, err := identity.Load("/dev/zero"); err == nil || !strings.Contains(err.Error(), "limit of 65536 bytes") {
		t.Errorf("got the error %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(token(f).Text())
	f.Fuzz(func(t *testing.T, text []byte) {
		if id, err := identity.Read(bytes.NewReader(text)); err == nil {
			if again, err := identity.Read(bytes.NewReader(id.Text())); err != nil || again.Peer != id.Peer {
				t.Errorf("it does not read what it writes: %v", err)
			}
		}
	})
}
