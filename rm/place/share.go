package place

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/rm/monitor"
)

// The default limits on jobs that run or wait.
const (
	DefaultQueue    = 1024 // of all users
	DefaultUserJobs = 256
)

// ErrBusy matches the refusal of a job when a queue is full.
var ErrBusy = errors.New("the queue is full")

// A User is whom jobs run for.
type User struct {
	Name string
	// Weight sets the user's part of whatever several users want at once. The default is 1.
	Weight float64
	// Memory, if positive, caps the host memory of all the user's jobs together.
	Memory int
	// Spill, if positive, caps their files in the scratch folder. The default is as for mem.Disk.
	Spill int
	// Jobs caps how many of them run or wait. The default is DefaultUserJobs.
	Jobs int
}

// A Commons is the devices and memory of a machine, which the jobs of several
// users share by weight. It is safe for concurrent use.
type Commons struct {
	cpu   drivers.Info
	queue int

	mu      sync.Mutex
	jobs    int
	users   map[string]*tenant
	gates   map[string]*gate   // by device
	ledgers map[string]*ledger // by device
}

// A tenant is a user who has run a job.
type tenant struct {
	weight float64
	jobs   int
}

// NewCommons shares a CPU, bytes of host memory, and any devices that jobs bring.
// queue is the most jobs that may run or wait.
func NewCommons(cpu drivers.Info, memory, queue int) *Commons {
	return &Commons{
		cpu: cpu, queue: cmp.Or(queue, DefaultQueue), users: map[string]*tenant{}, gates: map[string]*gate{},
		ledgers: map[string]*ledger{cpu.Name: {name: "memory", total: memory}},
	}
}

// A Share is one job's place in a Commons.
type Share struct {
	commons *Commons
	user    User
	waiting func(why string)
}

// Enter takes a job in, or refuses it with ErrBusy. waiting, if set, is told why
// the job waits, and then "". The caller calls Leave.
func (c *Commons) Enter(u User, waiting func(why string)) (*Share, error) {
	if u.Jobs = cmp.Or(u.Jobs, DefaultUserJobs); !(u.Weight > 0) {
		u.Weight = 1
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t := entry(c.users, u.Name, func() *tenant { return &tenant{} })
	switch {
	case t.jobs >= u.Jobs:
		return nil, fmt.Errorf("%w: %s has %d jobs running or waiting, the most allowed; wait for one, or cancel one", ErrBusy, u.Name, t.jobs)
	case c.jobs >= c.queue:
		return nil, fmt.Errorf("%w: the node has %d jobs running or waiting, the most allowed; try again later", ErrBusy, c.jobs)
	}
	t.weight = u.Weight
	t.jobs++
	c.jobs++
	return &Share{c, u, waiting}, nil
}

// Leave ends a job, whose seats and grants are closed.
func (s *Share) Leave() {
	c := s.commons
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users[s.user.Name].jobs--
	c.jobs--
}

func entry[T any](m map[string]*T, key string, fresh func() *T) *T {
	if m[key] == nil {
		m[key] = fresh()
	}
	return m[key]
}

// Part returns the part of each device that the user gets if all users who have
// jobs keep it busy.
func (s *Share) Part() float64 {
	c, sum := s.commons, 0.0
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.users {
		if t.jobs > 0 {
			sum += t.weight
		}
	}
	return s.user.Weight / sum
}

// Seat puts a session of a device behind the device's gate. Devices that compute
// on the host's cores have the CPU's gate.
func (s *Share) Seat(info drivers.Info, session drivers.Session, lanes int) *Seat {
	c := s.commons
	if info.SharesCores {
		info = c.cpu
	}
	c.mu.Lock()
	g := entry(c.gates, info.Name, func() *gate { return &gate{lanes: info.Lanes, accounts: map[string]*account{}} })
	c.mu.Unlock()
	return g.seat(s.user, session, lanes)
}

// ledger returns the ledger of a device's memory, and the user's quota there.
func (s *Share) ledger(info drivers.Info) (*ledger, User) {
	c, u := s.commons, s.user
	c.mu.Lock()
	defer c.mu.Unlock()
	if info.Memory == 0 {
		return c.ledgers[c.cpu.Name], u
	}
	u.Memory = 0
	return entry(c.ledgers, info.Name, func() *ledger { return &ledger{name: "memory on " + info.Name, total: info.Memory} }), u
}

// Allowance returns the bytes of a device's memory that the user could have now.
func (s *Share) Allowance(info drivers.Info) int {
	l, u := s.ledger(info)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.allowance(u)
}

// Reserve waits until the user may have at least least bytes of a device's
// memory, and takes up to want. For the CPU, that is host memory.
func (s *Share) Reserve(ctx context.Context, info drivers.Info, least, want int) (*Grant, error) {
	l, u := s.ledger(info)
	return l.reserve(ctx, &Grant{user: u, least: least, want: want, waiting: s.waiting})
}

// Quietly returns the same share, for waits that do not hold the job up.
func (s *Share) Quietly() *Share { return &Share{commons: s.commons, user: s.user} }

// Usage returns what each device and user has done so far, and holds now.
func (c *Commons) Usage() monitor.Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	var usage monitor.Usage
	users := slices.Sorted(maps.Keys(c.users))
	for _, name := range users {
		usage.Users = append(usage.Users, monitor.UserUsage{Name: name, Weight: c.users[name].weight, Jobs: c.users[name].jobs, Devices: map[string]monitor.Use{}})
	}
	devices := slices.AppendSeq(slices.Collect(maps.Keys(c.gates)), maps.Keys(c.ledgers))
	slices.Sort(devices)
	for _, name := range slices.Compact(devices) {
		d := monitor.DeviceUsage{Name: name}
		g, l := c.gates[name], c.ledgers[name]
		if l != nil {
			d.Memory = l.total
		}
		for i, user := range users {
			var use monitor.Use
			if g != nil {
				d.Lanes, use = g.lanes, g.use(user)
			}
			if l != nil {
				use.HeldBytes = l.holds(user)
			}
			usage.Users[i].Devices[name] = use
			d.Use.Add(use)
		}
		usage.Devices = append(usage.Devices, d)
	}
	return usage
}
