package cluster

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"maps"
	"math/big"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/accelnode/accelnode/host/identity"
	"github.com/accelnode/accelnode/host/private"
	"github.com/accelnode/accelnode/host/wire"
)

// admissions is the ledger of spent tokens, by id. It only grows, and every node has a copy.
type admissions map[string]admission

type admission struct {
	wire.Admission
	// Salt is a secret that is made as a node is removed. It travels with the removal,
	// so every node that has it refuses that one, which never learns it.
	Salt string `json:"salt,omitempty"`
}

func admit(c *x509.Certificate, name string) admission {
	p := identity.Holder(c)
	return admission{Admission: wire.Admission{ID: p.ID, Role: string(p.Role), Name: cmp.Or(p.Name, name), Key: identity.Fingerprint(c), Admitted: time.Now().UTC()}}
}

func loadAdmissions(state string) (admissions, error) {
	ledger := admissions{}
	if err := private.Load(filepath.Join(state, folder, ledgerFile), &ledger); err != nil {
		return nil, fmt.Errorf("%w; copy that of another node", err)
	}
	return ledger, nil
}

// salt returns a secret that no removed node of some roles knows, or "" if there is none.
func (ours admissions) salt(roles ...identity.Role) string {
	var salts []string
	for _, a := range ours {
		if a.Salt != "" && slices.Contains(roles, identity.Role(a.Role)) {
			salts = append(salts, a.Salt)
		}
	}
	slices.Sort(salts)
	return strings.Join(salts, "")
}

// serial returns the serial number for a certificate, or nil if any will do. A removed
// node of level 0 can still sign certificates, but cannot work this out.
func (ours admissions) serial(p identity.Peer, key ed25519.PublicKey) *big.Int {
	salt := ours.salt(identity.Top)
	if salt == "" {
		return nil
	}
	mac := hmac.New(sha256.New, []byte(salt))
	fmt.Fprintf(mac, "%q %q %q %t %x", p.ID, p.Role, p.Name, p.Token, key)
	return new(big.Int).SetBytes(mac.Sum(nil)[:16])
}

// with returns the union of two ledgers. If a token was spent on both sides of a
// partition, the earlier use holds. So does the earlier removal.
func (ours admissions) with(theirs admissions) admissions {
	all := admissions{}
	maps.Copy(all, ours)
	for id, a := range theirs {
		if b, ok := all[id]; ok {
			if cmp.Or(b.Admitted.Compare(a.Admitted), cmp.Compare(b.Key, a.Key)) < 0 {
				a, b = b, a
			}
			if a.Removed.IsZero() || !b.Removed.IsZero() && b.Removed.Before(a.Removed) {
				a.Removed = b.Removed
			}
			a.Salt = max(a.Salt, b.Salt)
		}
		all[id] = a
	}
	return all
}

// bars returns why the holder of a genuine certificate is refused, or nil. One that
// is not in the ledger may pass, since the news of its admission may be on its way.
func (ours admissions) bars(c *x509.Certificate) error {
	p := identity.Holder(c)
	switch a, ok := ours[p.ID]; {
	case !ok:
		key, _ := c.PublicKey.(ed25519.PublicKey)
		if serial := ours.serial(p, key); serial != nil && serial.Cmp(c.SerialNumber) != 0 {
			return wire.Errorf(wire.ErrDenied, "the token or certificate is from before a node at level 0 was removed; make a new token")
		}
	case !a.Removed.IsZero():
		return wire.Errorf(wire.ErrDenied, "%s %s was removed from the rack at %s", p.Role, p.ID, a.Removed.Format(time.RFC3339))
	case !p.Token && a.Key != identity.Fingerprint(c), a.Role != string(p.Role), p.Name != "" && p.Name != a.Name:
		return wire.Errorf(wire.ErrDenied, "the token was spent at %s, and admits only one; make another", a.Admitted.Format(time.RFC3339))
	}
	return nil
}

func (ours admissions) removed(id string) bool { return !ours[id].Removed.IsZero() }

func (c *Cluster) admissions() admissions { return *c.ledger.Load() }

// record adds to the ledger, durably, and drops the connections of those whom it now bars.
func (c *Cluster) record(news admissions) error {
	c.recording.Lock()
	defer c.recording.Unlock()
	return c.recordLocked(news)
}

// recordUse records the use of a token, unless one is known.
func (c *Cluster) recordUse(made *x509.Certificate, address string) error {
	c.recording.Lock()
	defer c.recording.Unlock()
	entry := admit(made, address)
	if _, spent := c.admissions()[entry.ID]; spent {
		return nil
	}
	return c.recordLocked(admissions{entry.ID: entry})
}

func (c *Cluster) recordLocked(news admissions) error {
	old := c.admissions()
	all := old.with(news)
	if maps.Equal(all, old) {
		return nil
	}
	if err := private.Save(filepath.Join(c.dir, ledgerFile), all); err != nil {
		return fmt.Errorf("record an admission or a removal: %w", err)
	}
	c.ledger.Store(&all)
	c.dropBarred()
	for id, a := range all {
		before, known := old[id]
		if a.Role != string(identity.User) && (all.removed(id) && !old.removed(id) || known && before.Key != a.Key) {
			c.log.Info("node removed", "node", id)
			c.roster.forget(id)
			c.purge.Store(true)
		}
	}
	c.show()
	return c.saltTags()
}

func (c *Cluster) saltTags() error {
	return c.host.SaltTags(c.admissions().salt(identity.Top, identity.Node))
}

// Admissions implements fed.Registry.
func (c *Cluster) Admissions() (list []wire.Admission) {
	for _, a := range c.admissions() {
		if m, ok := c.member(a.ID); ok {
			a.Name = m.Address
		}
		list = append(list, a.Admission)
	}
	slices.SortFunc(list, func(a, b wire.Admission) int { return a.Admitted.Compare(b.Admitted) })
	return list
}

// Expel implements fed.Registry.
func (c *Cluster) Expel(ctx context.Context, who string, trusted bool) (removed []wire.Admission, err error) {
	c.mirror.Spread(ctx)
	news, tops := admissions{}, 0
	for _, a := range c.Admissions() {
		switch {
		case !a.Removed.IsZero():
		case a.ID == who || a.Name == who:
			a.Removed = time.Now().UTC()
			entry := c.admissions()[a.ID]
			if entry.Removed = a.Removed; !trusted && a.Role != string(identity.User) {
				entry.Salt = rand.Text()
			}
			news[a.ID], removed = entry, append(removed, a)
		case a.Role == string(identity.Top):
			tops++
		}
	}
	switch {
	case len(news) == 0:
		return nil, wire.Errorf(wire.ErrMissing, "the rack has no node or remote user %.80q; accelnode cluster list shows them", who)
	case news.removed(c.Self()):
		return nil, wire.Errorf(wire.ErrUsage, "%s is the node that you are asking; ask another to remove it, or give the id of the one that you mean", who)
	case tops == 0:
		return nil, wire.Errorf(wire.ErrUsage, "%s is the last node at level 0, without which none can be admitted or renewed", who)
	}
	if err := c.record(news); err != nil {
		return nil, err
	}
	c.mirror.Spread(ctx)
	return removed, nil
}
