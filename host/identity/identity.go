// Package identity is what a node or a remote user shows to a rack: a key, its
// certificate, and the one authority that it trusts. docs/racks.md is the manual.
//
// A token is an identity too, which lasts an hour and is good only for getting a
// lasting one. So even a newcomer speaks mutual TLS.
//
// An Identity never changes, and is safe for concurrent use.
package identity

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/accelnode/accelnode/host/private"
	"github.com/accelnode/accelnode/host/textfile"
)

// A Role is what a certificate lets its holder be.
type Role string

// The roles.
const (
	Top  Role = "top"  // a node at level 0, which holds the authority's key
	Node Role = "node" // a node below
	User Role = "user"
)

// AnyNode is a name in the certificate of every node, and of nothing else.
const AnyNode = "node.accelnode.invalid"

// NodeName returns the name that only the certificate of one node has.
func NodeName(id string) string { return id + "." + AnyNode }

// Skew is how long before it was made a certificate is valid, for clocks that lag.
const Skew = time.Hour

const maxBytes = 64 << 10

// A Peer is what a certificate says of its holder.
type Peer struct {
	ID    string // of its admission
	Role  Role
	Name  string // of a user
	Token bool   // it has yet to be admitted
}

// IsNode reports whether the peer may act as a node.
func (p Peer) IsNode() bool { return !p.Token && (p.Role == Top || p.Role == Node) }

// Subject returns the name that a certificate for the peer has.
func (p Peer) Subject() pkix.Name {
	name := pkix.Name{SerialNumber: p.ID, OrganizationalUnit: []string{string(p.Role)}, CommonName: p.Name}
	if p.Token {
		name.Organization = []string{"token"}
	}
	return name
}

// Holder is the inverse of Subject.
func Holder(c *x509.Certificate) Peer {
	s := c.Subject
	return Peer{ID: s.SerialNumber, Role: Role(strings.Join(s.OrganizationalUnit, ",")), Name: s.CommonName, Token: len(s.Organization) > 0}
}

// Fingerprint names the key of a certificate.
func Fingerprint(c *x509.Certificate) string {
	sum := sha256.Sum256(c.RawSubjectPublicKeyInfo)
	return hex.EncodeToString(sum[:])
}

// An Identity proves who its holder is.
type Identity struct {
	Peer
	Authority, Certificate *x509.Certificate

	key func() ed25519.PrivateKey // in a closure, where no printing of a struct can reach it
}

// New returns the identity of some parts, if they belong together. It may have expired.
func New(authority, certificate []byte, key ed25519.PrivateKey) (_ *Identity, err error) {
	id := &Identity{key: func() ed25519.PrivateKey { return key }}
	if id.Authority, err = x509.ParseCertificate(authority); err != nil {
		return nil, err
	}
	if id.Certificate, err = x509.ParseCertificate(certificate); err != nil {
		return nil, err
	}
	if err := id.Certificate.CheckSignatureFrom(id.Authority); err != nil {
		return nil, err
	}
	if !key.Public().(ed25519.PublicKey).Equal(id.Certificate.PublicKey) {
		return nil, errors.New("the key is not that of the certificate")
	}
	id.Peer = Holder(id.Certificate)
	return id, nil
}

// Key returns the secret.
func (id *Identity) Key() ed25519.PrivateKey { return id.key() }

// Text returns the identity as PEM, secret included.
func (id *Identity) Text() []byte {
	key, _ := x509.MarshalPKCS8PrivateKey(id.key()) // it knows this kind of key
	return slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: id.Certificate.Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: id.Authority.Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

// Save writes the identity to a file that only its owner can read.
func (id *Identity) Save(path string) error { return private.Write(path, id.Text()) }

var errMalformed = errors.New("it is not a token or an identity, or it is damaged")

// Read is the inverse of Text. It forgives what editors and mail do to lines.
func Read(r io.Reader) (*Identity, error) {
	saved, err := textfile.Read("it", r, maxBytes)
	if err != nil {
		return nil, err
	}
	text := []byte(regexp.MustCompile(`\s*[\r\n]\s*`).ReplaceAllString(strings.TrimSpace(saved), "\n"))
	var parts [3][]byte
	for i := range parts {
		var block *pem.Block
		if block, text = pem.Decode(text); block == nil {
			return nil, errMalformed
		}
		parts[i] = block.Bytes
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(parts[2]) // an error leaves no key
	if key, ok := parsed.(ed25519.PrivateKey); ok {
		if id, err := New(parts[1], parts[0], key); err == nil {
			return id, nil
		}
	}
	return nil, errMalformed
}

// Load reads a file, or standard input for -.
func Load(path string) (_ *Identity, err error) {
	f := os.Stdin
	if path != "-" {
		if f, err = os.Open(path); err != nil {
			return nil, err
		}
		defer f.Close()
	}
	id, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return id, nil
}

// Expired returns an error if the identity is no longer valid.
func (id *Identity) Expired() error {
	what := "certificate"
	if id.Token {
		what = "token"
	}
	if at := id.Certificate.NotAfter; time.Now().After(at) {
		return fmt.Errorf("the %s expired at %s; get a new token from accelnode cluster token, on a node at level 0", what, at.Format(time.RFC3339))
	}
	return nil
}

// Due reports whether a third of the identity's life has passed, so that it should be renewed.
func (id *Identity) Due() bool {
	made := id.Certificate.NotBefore.Add(Skew)
	return time.Since(made) > id.Certificate.NotAfter.Sub(made)/3
}

// Shown returns the identity as package tls takes it.
func (id *Identity) Shown() *tls.Certificate {
	return &tls.Certificate{Certificate: [][]byte{id.Certificate.Raw}, PrivateKey: id.key(), Leaf: id.Certificate}
}

// TLS returns the settings for a connection to any node of the identity's rack.
func (id *Identity) TLS() *tls.Config {
	trusted := x509.NewCertPool()
	trusted.AddCert(id.Authority)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, RootCAs: trusted, ServerName: AnyNode, DynamicRecordSizingDisabled: true,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return id.Shown(), nil },
	}
}
