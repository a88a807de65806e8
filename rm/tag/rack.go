package tag

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/accelnode/accelnode/host/private"
)

// Key returns the secret that signs all tags, for another node of a rack.
func (a *Authority) Key() []byte { return a.key }

// Adopt takes the key of a rack, which ends the tags issued so far. Nothing else
// may use the authority meanwhile.
func (a *Authority) Adopt(key []byte) error {
	if len(key) != keyBytes {
		return fmt.Errorf("the rack's key for tags has %d bytes, not %d", len(key), keyBytes)
	}
	a.key = key
	if err := a.save(keyFile, key); err != nil {
		return err
	}
	// What was revoked under the old key must not end the rack's tags.
	return a.replace(Revocations{})
}

// Salt makes granted tags depend on a secret besides the key, durably. A new one ends
// all that were granted so far, and spares standing tags. It reports whether it is new.
func (a *Authority) Salt(salt string) (bool, error) {
	a.changing.Lock()
	defer a.changing.Unlock()
	if *a.salt.Swap(&salt) == salt {
		return false, nil
	}
	return true, private.Save(filepath.Join(a.dir, saltFile), salt)
}

// Revocations returns what is revoked. The caller must not change it.
func (a *Authority) Revocations() Revocations { return *a.revoked.Load() }

// Merge also revokes what another node with the same key has, durably. It reports whether any of that is new.
func (a *Authority) Merge(theirs Revocations) (bool, error) {
	a.changing.Lock()
	defer a.changing.Unlock()
	all := Revocations{}
	maps.Copy(all, a.Revocations())
	for issuer, r := range theirs {
		switch ours := all[issuer]; {
		case r.Generation > ours.Generation:
			all[issuer] = r
		case r.Generation == ours.Generation:
			all[issuer] = revoked{r.Generation, slices.Compact(slices.Sorted(slices.Values(slices.Concat(ours.IDs, r.IDs))))}
		}
	}
	if reflect.DeepEqual(all, a.Revocations()) {
		return false, nil
	}
	return true, a.replace(all)
}
