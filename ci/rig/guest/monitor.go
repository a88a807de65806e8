package guest

import (
	"encoding/json"
	"fmt"
	"net"
	"sync"
)

// monitor speaks QMP, QEMU's control protocol.
type monitor struct {
	mu      sync.Mutex
	in      *json.Decoder
	out     *json.Encoder
	greeted bool
}

func newMonitor(conn net.Conn) *monitor {
	return &monitor{in: json.NewDecoder(conn), out: json.NewEncoder(conn)}
}

// Monitor runs a QMP command, such as device_add, and returns its result.
func (g *Guest) Monitor(command string, arguments map[string]string) (json.RawMessage, error) {
	m := g.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.greeted {
		if _, err := m.execute("qmp_capabilities", nil); err != nil {
			return nil, err
		}
		m.greeted = true
	}
	return m.execute(command, arguments)
}

func (m *monitor) execute(command string, arguments map[string]string) (json.RawMessage, error) {
	err := m.out.Encode(struct {
		Execute   string            `json:"execute"`
		Arguments map[string]string `json:"arguments,omitempty"`
	}{command, arguments})
	for err == nil { // past the greeting and any events
		var reply struct {
			Return json.RawMessage
			Error  *struct{ Desc string }
		}
		err = m.in.Decode(&reply)
		if reply.Error != nil {
			return nil, fmt.Errorf("QEMU's %s: %s", command, reply.Error.Desc)
		}
		if reply.Return != nil {
			return reply.Return, nil
		}
	}
	return nil, fmt.Errorf("QEMU's %s: %w", command, err)
}
