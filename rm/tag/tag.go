// Package tag makes and checks capabilities. docs/security.md is the manual.
//
// A tag is a chain of grants, signed as macaroons are: the signature of each link
// is the HMAC-SHA256 of that link under the signature before it, and the first
// under the node's key. Only the last signature travels, so a holder can add a
// link but never remove one. A tag allows what every one of its links allows.
//
// Everything here is safe for concurrent use.
package tag

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/wire"
)

// MaxBytes is the longest text of a tag, which is room for about 40 links.
const MaxBytes = 8 << 10

// Prefix starts the text of every tag. Dots part it from the links and the signature.
const Prefix = "antag1"

var encoding = base64.RawURLEncoding.Strict()

var errMalformed = errors.New("it is not a tag, or it is damaged")

// A Tag is a capability. Only Text gives its secret: printing one shows its id.
type Tag struct {
	root      link
	grant     wire.Grant
	links     []string      // encoded
	signature func() []byte // in a closure, where no printing of a struct can reach it
}

type link struct {
	wire.Grant
	// Nonce makes each tag its own, so that it can be revoked alone.
	Nonce string `json:"nonce"`
	// The rest counts only in the first link. A standing tag has generation 0.
	Issuer     string `json:"issuer,omitempty"`
	Generation int    `json:"generation,omitempty"`
}

// Parse reads the text of a tag. It cannot tell whether the tag is genuine.
func Parse(text string) (Tag, error) {
	if len(text) > MaxBytes {
		return Tag{}, fmt.Errorf("it is longer than a tag's limit of %d bytes", MaxBytes)
	}
	parts := strings.Split(text, ".")
	signature, err := encoding.DecodeString(parts[len(parts)-1])
	if err != nil || strings.ContainsAny(text, "\r\n") || len(parts) < 3 || parts[0] != Prefix || len(signature) != sha256.Size {
		return Tag{}, errMalformed
	}
	t := Tag{links: parts[1 : len(parts)-1], signature: func() []byte { return signature }}
	for i, part := range t.links {
		var l link
		if data, err := encoding.DecodeString(part); err != nil || json.Unmarshal(data, &l) != nil || l.check() != nil {
			return Tag{}, errMalformed
		}
		if i == 0 {
			t.root, t.grant = l, l.Grant
		} else if t.grant, err = narrow(t.grant, l.Grant); err != nil {
			return Tag{}, errMalformed
		}
	}
	return t, nil
}

func (l link) check() error {
	if l.Rights == 0 || l.Rights > wire.AllRights {
		return errors.New("a tag needs rights from rwx")
	}
	for _, user := range []string{l.To, l.Issuer} {
		if err := wire.CheckName(user); user != "" && err != nil {
			return err
		}
	}
	return l.Object.CheckPattern()
}

// narrow returns the grant of a tag with one more link, which may not ask for more.
func narrow(held, asked wire.Grant) (wire.Grant, error) {
	if !Allows(held, asked.Object, asked.Rights) {
		return held, fmt.Errorf("the tag gives %v on %v, so it cannot give %v on %v", held.Rights, held.Object, asked.Rights, asked.Object)
	}
	if asked.To = cmp.Or(asked.To, held.To); held.To != "" && asked.To != held.To {
		return held, fmt.Errorf("the tag works only for %s", held.To)
	}
	if asked.Expires.IsZero() || !held.Expires.IsZero() && held.Expires.Before(asked.Expires) {
		asked.Expires = held.Expires
	}
	return asked, nil
}

// Allows reports whether a grant gives rights to an object, whatever the user and the time.
func Allows(g wire.Grant, o wire.Object, rights wire.Rights) bool {
	return g.Object.Covers(o) && g.Rights&rights == rights
}

// Derive returns a weaker tag, with no help from a node. It keeps the object, the
// rights and the user that g leaves out, and expires no later than t.
func (t Tag) Derive(g wire.Grant) (Tag, error) {
	g.Object, g.Rights = cmp.Or(g.Object, t.grant.Object), cmp.Or(g.Rights, t.grant.Rights)
	if _, err := narrow(t.grant, g); err != nil {
		return Tag{}, err
	}
	return extend(t.links, t.signature(), link{Grant: g})
}

// extend adds a link to a chain, whose signature or key is given.
func extend(links []string, key []byte, l link) (Tag, error) {
	l.Nonce = rand.Text()
	data, err := json.Marshal(l)
	if err = cmp.Or(l.check(), err); err != nil {
		return Tag{}, err
	}
	last := encoding.EncodeToString(data)
	return Parse(text(append(slices.Clone(links), last), sign(key, last)))
}

func sign(key []byte, link string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(link))
	return mac.Sum(nil)
}

func text(links []string, signature []byte) string {
	return Prefix + "." + strings.Join(links, ".") + "." + encoding.EncodeToString(signature)
}

// Text returns the tag itself. Whoever has this has its rights.
func (t Tag) Text() string { return text(t.links, t.signature()) }

// Grant returns what the tag allows.
func (t Tag) Grant() wire.Grant { return t.grant }

// Issuer returns the user who granted the first tag of its chain.
func (t Tag) Issuer() string { return t.root.Issuer }

// IDs names the tags of its chain, itself last. An id is no secret.
func (t Tag) IDs() []string {
	ids, hash := make([]string, len(t.links)), sha256.New()
	for i, l := range t.links {
		hash.Write([]byte(l + "."))
		ids[i] = hex.EncodeToString(hash.Sum(nil)[:16])
	}
	return ids
}

// String gives the tag's id.
func (t Tag) String() string { return t.IDs()[len(t.links)-1] }
