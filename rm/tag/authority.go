package tag

import (
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/accelnode/accelnode/host/private"
	"github.com/accelnode/accelnode/host/wire"
)

// MaxRevoked is how many tags of one issuer can be revoked one by one.
const MaxRevoked = 4096

// The files of an authority, which only their owner can read.
const (
	keyFile     = "tag.key"
	saltFile    = "tag.salt"
	revokedFile = "revoked.json"
	keyBytes    = 32
)

// An Authority issues tags, and knows which are genuine and which are revoked.
type Authority struct {
	dir string
	key []byte
	// salt, unless it is empty, is a secret that granted tags depend on besides the key.
	salt atomic.Pointer[string]

	changing sync.Mutex
	revoked  atomic.Pointer[Revocations]
}

// Revocations are the tags that no longer work, by issuer.
type Revocations map[string]revoked

// revoked is which tags of one issuer no longer work.
type revoked struct {
	// Generation is the latest of which all are revoked.
	Generation int      `json:"generation,omitempty"`
	IDs        []string `json:"ids,omitempty"` // sorted
}

// Open returns the authority that keeps its key and its revocations in dir. It
// makes a key if there is none.
func Open(dir string) (*Authority, error) {
	a := &Authority{dir: dir}
	path := filepath.Join(dir, keyFile)
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key = make([]byte, keyBytes)
		rand.Read(key)
		err = a.save(keyFile, key)
	}
	if err != nil {
		return nil, fmt.Errorf("the key for tags: %w", err)
	}
	if a.key = key; len(key) != keyBytes {
		return nil, fmt.Errorf("%s is damaged; restore it, or remove it to end every tag", path)
	}
	a.salt.Store(new(string))
	if err := private.Load(filepath.Join(dir, saltFile), a.salt.Load()); err != nil {
		return nil, fmt.Errorf("%w; copy that of another node", err)
	}
	all := Revocations{}
	if err := private.Load(filepath.Join(dir, revokedFile), &all); err != nil {
		return nil, fmt.Errorf("%w; restore it, or remove it and %s to end every tag", err, keyFile)
	}
	a.revoked.Store(&all)
	return a, nil
}

// save replaces a file, durably.
func (a *Authority) save(name string, data []byte) error {
	return private.Write(filepath.Join(a.dir, name), data)
}

// Issue returns a tag that a user grants.
func (a *Authority) Issue(issuer string, g wire.Grant) (Tag, error) {
	return extend(nil, a.grantKey(), link{Grant: g, Issuer: issuer, Generation: (*a.revoked.Load())[issuer].Generation + 1})
}

// Standing returns a tag for a user's own use, which RevokeAll spares.
func (a *Authority) Standing(user string, g wire.Grant) (Tag, error) {
	g.To = user
	return extend(nil, a.key, link{Grant: g, Issuer: user})
}

// Check returns nil if a user may use the tag now, and otherwise why not.
func (a *Authority) Check(t Tag, user string, now time.Time) error {
	if err := a.genuine(t); err != nil {
		return err
	}
	switch g := t.grant; {
	case g.To != "" && g.To != user:
		return fmt.Errorf("tag %v works only for %s", t, g.To)
	case !g.Expires.IsZero() && !now.Before(g.Expires):
		return fmt.Errorf("tag %v expired at %s", t, g.Expires.Format(time.RFC3339))
	case (*a.revoked.Load())[t.Issuer()].has(t):
		return fmt.Errorf("tag %v is revoked", t)
	}
	return nil
}

// grantKey returns the key of the tags that users hand on.
func (a *Authority) grantKey() []byte {
	if salt := *a.salt.Load(); salt != "" {
		return sign(a.key, salt)
	}
	return a.key
}

func (a *Authority) genuine(t Tag) error {
	// A node that has left the rack knows the key, but can make only what a user gets by connecting.
	signature := a.grantKey()
	if t.root.Generation == 0 && t.root.To == t.root.Issuer {
		signature = a.key
	}
	for _, l := range t.links {
		signature = sign(signature, l)
	}
	if !hmac.Equal(signature, t.signature()) {
		return fmt.Errorf("tag %v was altered, is from another node, or was granted before a node was removed from the rack", t)
	}
	return nil
}

func (r revoked) has(t Tag) bool {
	return t.root.Generation > 0 && t.root.Generation <= r.Generation ||
		len(r.IDs) > 0 && slices.ContainsFunc(t.IDs(), func(id string) bool {
			_, found := slices.BinarySearch(r.IDs, id)
			return found
		})
}

// Revoke ends a tag and all that are derived from it, durably.
func (a *Authority) Revoke(t Tag) error {
	if err := a.genuine(t); err != nil {
		return err
	}
	return a.change(t.Issuer(), func(r revoked) (revoked, error) {
		if before := t.root.Generation - 1; before > r.Generation { // it is from a node that knows more
			r = revoked{Generation: before}
		}
		switch {
		case r.has(t):
		case len(r.IDs) >= MaxRevoked:
			return r, fmt.Errorf("%s has revoked the limit of %d tags; revoke all of them at once, which clears the list", t.Issuer(), MaxRevoked)
		default:
			r.IDs = append(slices.Clone(r.IDs), t.String())
			slices.Sort(r.IDs)
		}
		return r, nil
	})
}

// RevokeAll ends every tag that a user has granted so far, durably.
func (a *Authority) RevokeAll(issuer string) error {
	return a.change(issuer, func(r revoked) (revoked, error) { return revoked{Generation: r.Generation + 1}, nil })
}

func (a *Authority) change(issuer string, edit func(revoked) (revoked, error)) (err error) {
	a.changing.Lock()
	defer a.changing.Unlock()
	all := Revocations{}
	maps.Copy(all, *a.revoked.Load())
	if all[issuer], err = edit(all[issuer]); err != nil {
		return err
	}
	return a.replace(all)
}

func (a *Authority) replace(all Revocations) error {
	if err := private.Save(filepath.Join(a.dir, revokedFile), all); err != nil {
		return fmt.Errorf("record the revocation: %w", err)
	}
	a.revoked.Store(&all)
	return nil
}
