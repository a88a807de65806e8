package node

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/accelnode/accelnode/host/textfile"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm"
)

// off stands for an address, where nothing is to listen.
const off = "off"

// A Config is the node's TOML file, which docs/node.md describes. Each zero value
// stands for the default.
type Config struct {
	Devices      []string `toml:"devices"`
	Boards       []string `toml:"boards"`
	Threads      int      `toml:"threads"`
	Memory       Size     `toml:"memory"`
	DeviceMemory Size     `toml:"device_memory"`
	Scratch      string   `toml:"scratch"`
	Queue        int      `toml:"queue"`

	Stall         Time `toml:"stall"`
	Idle          Time `toml:"idle"`
	Drain         Time `toml:"drain"`
	SandboxMemory Size `toml:"sandbox_memory"`
	SandboxTime   Time `toml:"sandbox_time"`

	// Dashboard and Metrics are HOST:PORT, or off.
	Dashboard string `toml:"dashboard"`
	Metrics   string `toml:"metrics"`
	// SparePort, if set, is the loopback port of a dashboard that has no address.
	SparePort int `toml:"-"`

	Store  StoreConfig  `toml:"store"`
	Spread SpreadConfig `toml:"spread"`

	// Default gives every user what Users leaves out.
	Default User            `toml:"default"`
	Users   map[string]User `toml:"users"`
}

// A User is the share, the quotas and the standing rights of one user.
type User struct {
	Weight      float64  `toml:"weight"`
	Memory      Size     `toml:"memory"`
	Jobs        int      `toml:"jobs"`
	Objects     Size     `toml:"objects"`
	Store       Size     `toml:"store"`
	Spill       Size     `toml:"spill"`
	Connections int      `toml:"connections"`
	Devices     []string `toml:"devices"`
	LoadCode    *bool    `toml:"load_code"`
	Admin       *bool    `toml:"admin"`
}

// A Size is a number of bytes, written as in 256MiB.
type Size int

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	const most = 1 << 60
	n, err := humanize.ParseBytes(string(text))
	// The library drops commas, which would make 1,5GB ten times too large.
	if err != nil || n == 0 || n > most || bytes.Contains(text, []byte(",")) {
		return errors.New("give a size such as 256MiB or 1.5GB")
	}
	*s = Size(n)
	return nil
}

// A Time is a duration, written as in 30s.
type Time struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Time) UnmarshalText(text []byte) (err error) {
	if t.Duration, err = time.ParseDuration(strings.ToLower(string(text))); err != nil || t.Duration < time.Millisecond {
		return errors.New("give a time such as 30s or 5m, of at least 1ms")
	}
	return nil
}

// LoadConfig reads a configuration file.
func LoadConfig(path string) (Config, error) {
	f, err := os.Open(path)
	if err != nil {
		return Config{}, err
	}
	defer f.Close()
	return readConfig(path, f)
}

func readConfig(path string, r io.Reader) (c Config, err error) {
	text, err := textfile.Read(path, r, textfile.MaxTOML)
	if err == nil {
		err = textfile.TOML(path, text, &c)
	}
	if err != nil {
		return c, err
	}
	c.Dashboard, c.Metrics = strings.ToLower(c.Dashboard), strings.ToLower(c.Metrics)
	if err = c.check(); err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func (c Config) check() error {
	if c.Threads < 0 || c.Queue < 0 || c.Spread.Recheck < 0 || c.Memory < 0 || c.DeviceMemory < 0 || c.SandboxMemory < 0 {
		return errors.New("threads, queue, recheck and sizes must be positive")
	}
	if info, err := os.Stat(c.Scratch); c.Scratch != "" && (err != nil || !info.IsDir()) {
		return fmt.Errorf("scratch is %q, which is not a folder", c.Scratch)
	}
	for _, address := range []string{c.Dashboard, c.Metrics} {
		_, port, _ := net.SplitHostPort(address) // without one, there is no number
		if _, err := strconv.ParseUint(port, 10, 16); err != nil && address != "" && address != off {
			return fmt.Errorf("dashboard and metrics take HOST:PORT, such as 127.0.0.1:9464, or off, and not %.80q", address)
		}
	}
	for name, u := range c.Users {
		if err := cmp.Or(wire.CheckName(name), u.check()); err != nil {
			return fmt.Errorf("[users.%s]: %w", name, err)
		}
	}
	if err := c.Default.check(); err != nil {
		return fmt.Errorf("[default]: %w", err)
	}
	return nil
}

func (u User) check() error {
	if !(u.Weight >= 0) || math.IsInf(u.Weight, 0) || u.Jobs < 0 || u.Connections < 0 || u.Memory < 0 || u.Objects < 0 || u.Store < 0 || u.Spill < 0 {
		return errors.New("weight, jobs, connections and sizes must be positive")
	}
	for _, word := range u.Devices {
		if err := device(word).CheckPattern(); err != nil {
			return fmt.Errorf("devices: %w", err)
		}
	}
	return nil
}

func (c Config) withDefaults() Config {
	c.Stall, c.Idle, c.Drain = cmp.Or(c.Stall, Time{10 * time.Second}), cmp.Or(c.Idle, Time{time.Hour}), cmp.Or(c.Drain, Time{30 * time.Second})
	c.SandboxMemory, c.SandboxTime = cmp.Or(c.SandboxMemory, 512<<20), cmp.Or(c.SandboxTime, Time{5 * time.Second})
	c.Store.ColdAfter = cmp.Or(c.Store.ColdAfter, Time{7 * 24 * time.Hour})
	c.Store.RepairAfter = cmp.Or(c.Store.RepairAfter, Time{10 * time.Second})
	c.Default = c.Default.or(User{
		Weight: 1, Objects: 1 << 30, Connections: 128, Devices: []string{wire.Any}, LoadCode: new(false), Admin: new(false),
	})
	return c
}

// or fills in what u leaves out.
func (u User) or(other User) User {
	if u.Devices == nil {
		u.Devices = other.Devices
	}
	u.Weight, u.Memory, u.Jobs = cmp.Or(u.Weight, other.Weight), cmp.Or(u.Memory, other.Memory), cmp.Or(u.Jobs, other.Jobs)
	u.Objects, u.Connections = cmp.Or(u.Objects, other.Objects), cmp.Or(u.Connections, other.Connections)
	u.Store, u.Spill = cmp.Or(u.Store, other.Store), cmp.Or(u.Spill, other.Spill)
	u.LoadCode, u.Admin = cmp.Or(u.LoadCode, other.LoadCode), cmp.Or(u.Admin, other.Admin)
	return u
}

func (c Config) manager() rm.Config {
	return rm.Config{On: c.Devices, Boards: c.Boards, Threads: c.Threads, Memory: int(c.Memory), DeviceMemory: int(c.DeviceMemory), Scratch: c.Scratch}
}
