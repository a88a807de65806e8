package cluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/accelnode/accelnode/host/identity"
	"github.com/accelnode/accelnode/host/private"
	"github.com/accelnode/accelnode/host/wire"
)

// A node keeps these in one folder of its state directory.
const (
	folder        = "rack"
	identityFile  = "identity.pem"
	authorityFile = "authority.pem" // only at level 0
	ledgerFile    = "admissions.json"
	placeFile     = "place.json"
)

// How long things are valid.
const (
	TokenLife       = time.Hour
	certificateLife = 90 * 24 * time.Hour
	authorityLife   = 50 * 365 * 24 * time.Hour
)

// An authority signs for a rack. It is the identity whose certificate is its own authority.
type authority struct{ *identity.Identity }

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil) // the system's source never fails
	return key
}

func newID() string { return strings.ToLower(rand.Text()[:10]) }

func newAuthority() (authority, error) {
	key, now := newKey(), time.Now()
	form := &x509.Certificate{
		Subject: pkix.Name{CommonName: "accelnode rack " + newID()}, NotBefore: now.Add(-identity.Skew), NotAfter: now.Add(authorityLife),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, form, form, key.Public(), key)
	if err != nil {
		return authority{}, err
	}
	id, err := identity.New(certificate, certificate, key)
	return authority{id}, err
}

// certify returns a certificate. Only that of a node is good for a server.
func (a authority) certify(ledger admissions, now time.Time, p identity.Peer, key ed25519.PublicKey, life time.Duration) ([]byte, error) {
	form := &x509.Certificate{
		SerialNumber: ledger.serial(p, key), Subject: p.Subject(), NotBefore: now.Add(-identity.Skew), NotAfter: now.Add(life),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if p.IsNode() {
		form.ExtKeyUsage = append(form.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
		form.DNSNames = []string{identity.AnyNode, identity.NodeName(p.ID)}
	}
	return x509.CreateCertificate(rand.Reader, form, a.Authority, key, a.Key())
}

// issue returns an identity with a given key.
func (a authority) issue(ledger admissions, p identity.Peer, key ed25519.PrivateKey, life time.Duration) (*identity.Identity, error) {
	certificate, err := a.certify(ledger, time.Now(), p, key.Public().(ed25519.PublicKey), life)
	if err != nil {
		return nil, err
	}
	return identity.New(a.Authority.Raw, certificate, key)
}

// Init makes a new rack, whose first node has a state directory, and returns that node's id.
func Init(state string) (string, error) {
	dir := filepath.Join(state, folder)
	if info, err := os.Stat(state); err != nil {
		if err := errors.Join(os.MkdirAll(state, 0o711), os.Chmod(state, 0o711)); err != nil {
			return "", err
		}
	} else if owner := info.Sys().(*syscall.Stat_t).Uid; int(owner) != os.Geteuid() {
		return "", fmt.Errorf("%s belongs to user %d, whose node could not read the keys; run this as that user", state, owner)
	}
	if _, err := os.Stat(filepath.Join(dir, identityFile)); err == nil {
		return "", fmt.Errorf("%s is in a rack already; to leave that for good, stop the node and remove %s", state, dir)
	}
	a, err := newAuthority()
	if err != nil {
		return "", err
	}
	first, err := a.issue(nil, identity.Peer{ID: newID(), Role: identity.Top}, newKey(), certificateLife)
	if err != nil {
		return "", err
	}
	host, _ := os.Hostname() // it is only a label
	if err := clean(dir); err != nil {
		return "", err
	}
	if err := errors.Join(a.Save(filepath.Join(dir, authorityFile)),
		private.Save(filepath.Join(dir, ledgerFile), admissions{first.ID: admit(first.Certificate, host)})); err != nil {
		return "", err
	}
	return first.ID, first.Save(filepath.Join(dir, identityFile))
}

// clean leaves an empty folder for a node's new identity.
func clean(dir string) error { return errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)) }

func loadAuthority(state string) (authority, error) {
	id, err := identity.Load(filepath.Join(state, folder, authorityFile))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s is not the state directory of a node at level 0, and only those can admit others; accelnode cluster init makes a new rack", state)
	}
	return authority{id}, err
}

// Token returns a token for a role, and for a user, a name. It needs the state
// directory of a node at level 0, which does not have to be running.
func Token(state string, role identity.Role, user string, life time.Duration) (*identity.Identity, error) {
	if err := wire.CheckName(user); role == identity.User && err != nil {
		return nil, err
	}
	if life < time.Second || life > TokenLife {
		return nil, wire.Errorf(wire.ErrUsage, "a token lasts from 1s to 1h, not %v", life)
	}
	a, err := loadAuthority(state)
	if err != nil {
		return nil, err
	}
	ledger, err := loadAdmissions(state)
	if err != nil {
		return nil, err
	}
	return a.issue(ledger, identity.Peer{ID: newID(), Role: role, Name: user, Token: true}, newKey(), life)
}
