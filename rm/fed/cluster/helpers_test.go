package cluster

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/accelnode/accelnode/ci/racktest"
	"github.com/accelnode/accelnode/host/identity"
	"github.com/accelnode/accelnode/host/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func refused(t *testing.T, err error, class error, phrase string) {
	t.Helper()
	if err == nil || class != nil && !errors.Is(err, class) || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error of class %v that says %q", err, class, phrase)
	}
}

// A host greets each remote user by name, and then keeps the connection.
type host struct {
	key  []byte
	salt atomic.Value
}

func (*host) Condition() wire.Condition { return wire.Condition{} }
func (h *host) TagKey() []byte          { return h.key }

func (h *host) AdoptTagKey(key []byte) error {
	h.key = key
	return nil
}

func (h *host) SaltTags(salt string) error {
	h.salt.Store(salt)
	return nil
}

func (*host) ServeRemote(conn net.Conn, user string) {
	_, _ = io.WriteString(conn, "hello "+user+"\n")
	_, _ = io.Copy(io.Discard, conn)
}

type testNode struct {
	*Cluster
	t    *testing.T
	stop func()
}

func configure(t *testing.T, edits ...func(*Config)) Config {
	c := Config{State: t.TempDir(), Listen: racktest.FreeAddress(t), Log: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))}
	for _, edit := range edits {
		edit(&c)
	}
	return c
}

func start(t *testing.T, config Config) (testNode, error) {
	c, err := Open(t.Context(), config, &host{key: []byte(config.State)})
	if err != nil {
		return testNode{}, err
	}
	c.Start()
	n := testNode{c, t, sync.OnceFunc(c.Close)}
	t.Cleanup(n.stop)
	return n, nil
}

// found starts the first node of a new rack.
func found(t *testing.T) testNode {
	config := configure(t)
	must(Init(config.State))(t)
	return must(start(t, config))(t)
}

func (n testNode) token(role identity.Role) *identity.Identity {
	name := map[identity.Role]string{identity.User: "ann"}[role]
	return must(Token(n.config.State, role, name, TokenLife))(n.t)
}

// joining returns the edit for a node that joins with a token.
func joining(t *testing.T, token *identity.Identity, above ...testNode) func(*Config) {
	return func(c *Config) {
		c.TokenFile = filepath.Join(t.TempDir(), "token")
		must(0, token.Save(c.TokenFile))(t)
		for _, n := range above {
			c.Join = append(c.Join, n.address)
		}
	}
}

// admit starts a node that joins through this one.
func (n testNode) admit(role identity.Role) testNode {
	return must(start(n.t, configure(n.t, joining(n.t, n.token(role), n))))(n.t)
}

// enrol spends a token, and starts nothing.
func (n testNode) enrol(token *identity.Identity) (*identity.Identity, error) {
	id, _, err := token.Enrol(n.t.Context(), newKey(), identity.Application{Protocol: n.config.protocol}, []string{n.address})
	return id, err
}

// together waits until some nodes see just each other.
func together(t *testing.T, nodes ...testNode) {
	t.Helper()
	for _, n := range nodes {
		racktest.Until(t, "the nodes see each other", func() bool {
			for _, other := range nodes {
				if _, ok := n.Tree().Find(other.Self()); !ok {
					return false
				}
			}
			return len(n.Tree()) == len(nodes)
		})
	}
}

func impatient(c *Config) { c.patience = time.Nanosecond }
