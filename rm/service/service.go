// Package service ties a node to its machine: it finds the node that the packages
// run, and answers to systemd for it. docs/install.md is the manual.
//
// Its functions keep no state, and are safe for concurrent use.
package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/wire"
)

// Variable names the state directory of the machine's service, if that is not the packages'.
const Variable = "ACCELNODE_SERVICE"

const packagedState = "/var/lib/accelnode"

// retry is the time between questions to a node that has yet to answer one.
const retry = 100 * time.Millisecond

// Find returns the socket of the machine's service. It returns "" if none is
// running, or if this user may not reach it.
func Find() string {
	socket := filepath.Join(cmp.Or(os.Getenv(Variable), packagedState), wire.Socket)
	conn, err := wire.AtSocket(socket, func(address string) (net.Conn, error) { return net.Dial("unix", address) })
	if err != nil {
		return ""
	}
	_ = conn.Close() // nothing was sent
	return socket
}

// Supervise tells systemd that the node on a state directory is ready, that it still
// lives, and once ctx ends, that it is stopping. It vouches only for a node that has
// just answered on its socket. Outside systemd it returns at once.
func Supervise(ctx context.Context, state string, log *slog.Logger) {
	if os.Getenv("NOTIFY_SOCKET") == "" {
		return
	}
	notify := func(what string) {
		if _, err := daemon.SdNotify(false, what); err != nil {
			log.Warn("cannot reach systemd", "error", err)
		}
	}
	defer notify(daemon.SdNotifyStopping)
	limit, err := daemon.SdWatchdogEnabled(false)
	if err != nil {
		log.Warn("cannot read the watchdog's time", "error", err)
	}
	for news, pause := daemon.SdNotifyReady, time.After(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-pause:
		}
		if c, err := client.Dial(ctx, filepath.Join(state, wire.Socket)); err == nil {
			c.Close()
		} else if !errors.Is(err, wire.ErrBusy) { // which is an answer too
			log.Debug("the node does not answer itself", "error", err)
			pause = time.After(max(retry, limit/16))
			continue
		}
		notify(news)
		if news, pause = daemon.SdNotifyWatchdog, nil; limit > 0 {
			pause = time.After(limit / 4)
		}
	}
}
