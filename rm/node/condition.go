package node

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm"
)

// loadMemory is about how far back the load of a device looks.
const loadMemory = time.Second

// A gauge follows the load of the node's devices.
type gauge struct {
	survey sync.Once

	mu      sync.Mutex
	devices []wire.MemberDevice
	busy    map[string]float64 // seconds, when it was last read
	read    time.Time
}

// surveyDevices finds the devices other than the CPU, which may take a while.
func (n *Node) surveyDevices() {
	n.gauge.survey.Do(func() {
		n.Condition()
		found, err := rm.Open(n.config.manager()).Devices(n.life)
		if err != nil && n.life.Err() == nil {
			n.log.Warn("cannot list the devices", "error", err)
		}
		n.gauge.mu.Lock()
		defer n.gauge.mu.Unlock()
		for _, d := range found {
			if info := d.Info(); info.Kind != task.CPU && info.Kind != task.Native {
				n.gauge.devices = append(n.gauge.devices, wire.MemberDevice{Name: info.Name, Kind: string(info.Kind), Lanes: info.Lanes, Memory: info.Memory})
			}
		}
	})
}

// Condition returns what the node tells others of its devices and its load.
func (n *Node) Condition() (c wire.Condition) {
	n.mu.Lock()
	c.Jobs, c.Draining = n.unfinished(), n.drained || n.open.Err() != nil
	n.mu.Unlock()
	g := &n.gauge
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.devices == nil {
		g.devices, g.busy = []wire.MemberDevice{{Name: "cpu", Kind: string(task.CPU), Lanes: n.Threads()}}, map[string]float64{}
	}
	since := time.Since(g.read).Seconds()
	g.read = time.Now()
	for _, used := range n.Usage().Devices {
		if i := slices.IndexFunc(g.devices, func(d wire.MemberDevice) bool { return d.Name == used.Name }); i >= 0 && since > 0 {
			d := &g.devices[i]
			lately := (used.BusySeconds - g.busy[d.Name]) / since / float64(max(d.Lanes, 1))
			d.Load += (lately - d.Load) * -math.Expm1(-since/loadMemory.Seconds())
			d.Memory, g.busy[d.Name] = max(d.Memory, used.Memory), used.BusySeconds
		}
	}
	c.Devices = slices.Clone(g.devices)
	for i, d := range c.Devices {
		c.Devices[i].Load = math.Round(100*min(d.Load, 1)) / 100
	}
	return c
}

// unfinished counts the jobs that run or wait. The caller holds the node's lock.
func (n *Node) unfinished() (count int) {
	for _, j := range n.jobs {
		select {
		case <-j.over:
		default:
			count++
		}
	}
	return count
}
