package cluster

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/accelnode/accelnode/host/identity"
	"github.com/accelnode/accelnode/host/wire"
)

// joinPatience is how long a newcomer tries, since the others may be starting too.
const joinPatience = 10 * time.Second

// renewEvery is how often a node looks at the age of its certificate.
const renewEvery = 10 * time.Minute

// certify answers the holder of a token, or of a certificate that is to be renewed.
func (c *Cluster) certify(ctx context.Context, q identity.Application) (answer identity.Answer, err error) {
	shown := ctx.Value(certificateKey{}).(*x509.Certificate)
	p := identity.Holder(shown)
	newcomer := p.Token
	switch {
	case time.Now().After(shown.NotAfter): // it may have kept a connection open
		return answer, wire.Errorf(wire.ErrDenied, "the token or certificate has expired")
	case !newcomer:
		q.Key = shown.PublicKey.(ed25519.PublicKey)
	case len(q.Key) != ed25519.PublicKeySize || len(q.Address) > wire.MaxName:
		return answer, wire.Errorf(wire.ErrUsage, "the application is malformed")
	case p.Role != identity.User && q.Protocol != c.config.protocol:
		return answer, incompatible(q.Protocol, c.config.protocol)
	}
	if c.authority.Identity == nil {
		return identity.Answer{Elsewhere: c.topAddresses()}, nil
	}
	p.Token = false
	if answer.Certificate, err = c.authority.certify(c.admissions(), time.Now(), p, q.Key, certificateLife); err != nil || !newcomer {
		return answer, err
	}
	if err := c.spend(ctx, answer.Certificate, q.Address); err != nil {
		return identity.Answer{}, err
	}
	c.log.Info("admitted", "id", p.ID, "role", string(p.Role), "user", p.Name, "address", q.Address)
	if p.IsNode() {
		answer.TagKey = c.host.TagKey()
	}
	if p.Role == identity.Top {
		answer.AuthorityKey = c.authority.Key()
	}
	return answer, nil
}

// spend records the use of a token, and fails if any node that answers knows of another.
func (c *Cluster) spend(ctx context.Context, certificate []byte, address string) error {
	made, err := x509.ParseCertificate(certificate)
	if err != nil {
		return err
	}
	// Ask first, or a lagging clock could make this use the earlier one.
	c.mirror.CatchUp(ctx)
	if err := c.recordUse(made, address); err != nil {
		return err
	}
	c.mirror.CatchUp(ctx)
	return c.admissions().bars(made)
}

// topAddresses lists the other nodes at level 0, the live ones first.
func (c *Cluster) topAddresses() (addresses []string) {
	for _, m := range c.roster.all() {
		if m.Level == 0 {
			addresses = append(addresses, m.Address)
		}
	}
	return addresses
}

// identify loads the node's identity, or gets one with the token.
func (c *Cluster) identify(ctx context.Context) error {
	id, err := identity.Load(filepath.Join(c.dir, identityFile))
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && id.Role != identity.Top && id.Expired() != nil && c.config.TokenFile != "":
		id, err = c.join(ctx)
	case err == nil && id.Role != identity.Top:
		err = id.Expired()
	}
	if err == nil && id.Role == identity.Top {
		c.authority, err = loadAuthority(c.config.State)
	}
	if err != nil {
		return err
	}
	c.identity.Store(id)
	if c.authority.Identity != nil {
		return c.renew(ctx)
	}
	return nil
}

func (c *Cluster) join(ctx context.Context) (*identity.Identity, error) {
	if c.config.TokenFile == "" || len(c.config.Join) == 0 {
		return nil, wire.Errorf(wire.ErrUsage, "%s is in no rack yet; give --join and --token-file, or make a new rack with accelnode cluster init", c.config.State)
	}
	token, err := identity.Load(c.config.TokenFile)
	if err != nil {
		return nil, err
	}
	if !token.Token || token.Role == identity.User {
		return nil, wire.Errorf(wire.ErrUsage, "%s is not a token for a node; make one with accelnode cluster token", c.config.TokenFile)
	}
	key, q := newKey(), identity.Application{Protocol: c.config.protocol, Address: c.address}
	var id *identity.Identity
	var answer identity.Answer
	if err := c.persist(ctx, func() error {
		id, answer, err = token.Enrol(ctx, key, q, c.config.Join)
		return err
	}, identity.ErrUnanswered); err != nil {
		return nil, fmt.Errorf("join with %s: %w", c.config.TokenFile, err)
	}
	c.ledger.Store(&admissions{})
	if err := errors.Join(clean(c.dir), c.host.AdoptTagKey(answer.TagKey)); err != nil {
		return nil, err
	}
	if id.Role == identity.Top {
		a, err := identity.New(id.Authority.Raw, id.Authority.Raw, answer.AuthorityKey)
		if err != nil {
			return nil, err
		}
		if err := a.Save(filepath.Join(c.dir, authorityFile)); err != nil {
			return nil, err
		}
	}
	return id, id.Save(filepath.Join(c.dir, identityFile))
}

// persist repeats an attempt for a while, as long as it fails in a way that may pass.
func (c *Cluster) persist(ctx context.Context, attempt func() error, passing error) error {
	for until := time.Now().Add(c.config.patience); ; time.Sleep(tick) {
		if err := attempt(); !errors.Is(err, passing) || time.Now().After(until) || ctx.Err() != nil {
			return err
		}
	}
}

// renew replaces the node's certificate if that is due.
func (c *Cluster) renew(ctx context.Context) (err error) {
	id := c.identity.Load()
	switch {
	case !id.Due():
		return nil
	case c.authority.Identity != nil:
		id, err = c.authority.issue(c.admissions(), id.Peer, id.Key(), certificateLife)
	default:
		id, _, err = id.Enrol(ctx, id.Key(), identity.Application{}, c.topAddresses())
	}
	if err != nil {
		return err
	}
	c.identity.Store(id)
	c.log.Info("certificate renewed", "until", id.Certificate.NotAfter)
	return id.Save(filepath.Join(c.dir, identityFile))
}

func (c *Cluster) keepRenewing() {
	c.every(renewEvery, func() {
		if err := c.renew(c.life); err != nil && c.life.Err() == nil {
			c.log.Warn("cannot renew the certificate yet", "until", c.identity.Load().Certificate.NotAfter, "error", err)
		}
	})
}
