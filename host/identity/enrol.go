package identity

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/accelnode/accelnode/host/wire"
)

// Certify spends the caller's token, or renews the caller's certificate.
const Certify wire.Post[Application, Answer] = "/rack/certify"

// An Application asks for a certificate.
type Application struct {
	// Key is the one to certify for a token. A renewal keeps its key.
	Key ed25519.PublicKey `json:"key"`
	// Protocol and Address are those of a node.
	Protocol int    `json:"protocol,omitempty"`
	Address  string `json:"address,omitempty"`
}

// An Answer has a certificate, or else the addresses of the nodes that can give one.
type Answer struct {
	Certificate []byte   `json:"certificate,omitempty"`
	Elsewhere   []string `json:"elsewhere,omitempty"`
	// TagKey is for a new node, and AuthorityKey for a new one at level 0.
	TagKey       []byte             `json:"tag_key,omitempty"`
	AuthorityKey ed25519.PrivateKey `json:"authority_key,omitempty"`
}

// ErrUnanswered matches the failure of Enrol when no node at level 0 could be reached.
var ErrUnanswered = errors.New("no node at level 0 answered")

// answerLimit is how long a node has for an application.
const answerLimit = 10 * time.Second

// Enrol has a key certified by the first node at level 0 that it finds through
// some addresses. A token can be tried again with the same key.
func (id *Identity) Enrol(ctx context.Context, key ed25519.PrivateKey, q Application, addresses []string) (*Identity, Answer, error) {
	if err := id.Expired(); err != nil {
		return nil, Answer{}, err
	}
	q.Key, addresses = key.Public().(ed25519.PublicKey), slices.Clone(addresses)
	client := &http.Client{Timeout: answerLimit, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialTLSContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return Connect(ctx, address, id.TLS())
		},
	}}
	var silent []string
	var refusal error
	for i := 0; i < len(addresses) && ctx.Err() == nil; i++ {
		answer, err := Certify.Call(ctx, client, addresses[i], q)
		if err == nil && answer.Certificate != nil {
			certified, err := New(id.Authority.Raw, answer.Certificate, key)
			return certified, answer, err
		}
		if err = Explain(err); errors.Is(err, wire.ErrDenied) || errors.Is(err, wire.ErrUsage) {
			refusal = fmt.Errorf("node %s: %w", addresses[i], err)
		} else if err != nil {
			silent = append(silent, fmt.Sprintf("%s: %v", addresses[i], err))
		}
		for _, next := range answer.Elsewhere {
			if !slices.Contains(addresses, next) {
				addresses = append(addresses, next)
			}
		}
	}
	if refusal != nil {
		return nil, Answer{}, refusal
	}
	return nil, Answer{}, fmt.Errorf("%w (%s); only those can admit and renew", ErrUnanswered, strings.Join(silent, "; "))
}

// connectLimit is how long a node has to take a connection.
const connectLimit = 5 * time.Second

// Connect opens a connection to a node.
func Connect(ctx context.Context, address string, config *tls.Config) (net.Conn, error) {
	return (&tls.Dialer{NetDialer: &net.Dialer{Timeout: connectLimit}, Config: config}).DialContext(ctx, "tcp", address)
}

// Explain gives the causes of a refusal in TLS, as a wire.ErrDenied. It returns any other error as it is.
func Explain(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return wire.Errorf(wire.ErrDenied, "it refuses this certificate (%v), which was removed from the rack or has expired by its clock; get a new token", op.Err)
	}
	if wrong, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return wire.Errorf(wire.ErrDenied, "it is not a node of this rack: %v", wrong.Err)
	}
	return err
}
