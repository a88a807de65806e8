package identity

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/accelnode/accelnode/host/wire"
)

// Variable names the file of a remote user's identity.
const Variable = "ACCELNODE_IDENTITY"

// ClientProtocol is what a remote user's connection asks for in TLS. Package wire defines it.
const ClientProtocol = "accelnode"

// renewLimit is how long a command puts off its work to renew a certificate.
const renewLimit = 3 * time.Second

// CheckAddress reports whether an address is host:port.
func CheckAddress(address string) error {
	host, port, err := net.SplitHostPort(address)
	if n, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil || n == 0 || strings.ContainsAny(host, "/ @?#\\") {
		return wire.Errorf(wire.ErrUsage, "%.80q is not the address of a node; give HOST:PORT", address)
	}
	return nil
}

// userFile returns where the user's identity is kept.
func userFile() (string, error) {
	if path := os.Getenv(Variable); path != "" {
		return path, nil
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("%w; set %s to a file for your identity", err, Variable)
	}
	return filepath.Join(dir, "accelnode", "identity.pem"), nil
}

// Login spends a user's token at a node, and returns the file in which it keeps the result.
func Login(ctx context.Context, token *Identity, address string) (string, error) {
	if !token.Token || token.Role != User {
		return "", wire.Errorf(wire.ErrUsage, "this is not a token for a user; make one with accelnode cluster token --user NAME")
	}
	path, err := userFile()
	if err != nil {
		return "", err
	}
	old, err := Load(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return "", fmt.Errorf("%w; remove it, or set %s to another file", err, Variable)
	case !old.Authority.Equal(token.Authority) || old.Role != User || old.Name != token.Name:
		return "", fmt.Errorf("%s is of another user or another rack; remove it, or set %s to another file", path, Variable)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	_, key, _ := ed25519.GenerateKey(nil) // the system's source never fails
	id, _, err := token.Enrol(ctx, key, Application{}, []string{address})
	if err != nil {
		return "", err
	}
	return path, id.Save(path)
}

// Dial connects to a node as the user who has logged in. It renews the certificate when that is due.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	path, err := userFile()
	if err != nil {
		return nil, err
	}
	id, err := Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no identity in %s; get a token for a user, and give it to accelnode cluster login", path)
	} else if err != nil {
		return nil, err
	}
	if err := id.Expired(); err != nil {
		return nil, err
	}
	if id.Due() && !id.Token {
		renewing, cancel := context.WithTimeout(ctx, renewLimit)
		defer cancel()
		if renewed, _, err := id.Enrol(renewing, id.key(), Application{}, []string{address}); err == nil {
			_ = renewed.Save(path) // the old one still works, and the next command tries again
		}
	}
	config := id.TLS()
	config.NextProtos = []string{ClientProtocol}
	return Connect(ctx, address, config)
}
