package pcie

import (
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/accelnode/accelnode/drivers/fpga/pcie/vfio"
)

// window is how much of the job's memory is mapped at a time.
const window = 2 << 20

// A hostMap lets the card reach the job's memory. That spans a whole budget, and a
// mapped page is locked in RAM, so each window is mapped only when first used.
// It is safe for concurrent use.
type hostMap struct {
	card    card
	memory  []byte
	address uint64
	states  []atomic.Uint32
	mu      sync.Mutex // held while mapping
}

// The states of a window.
const (
	untried = iota
	mapped
	refused // by the limit on locked memory, so its bytes go through the rings' buffers
)

func newHostMap(c card, memory []byte) (h *hostMap, err error) {
	h = &hostMap{card: c}
	if len(memory) == 0 || addressOf(memory)%uintptr(os.Getpagesize()) != 0 {
		return h, nil
	}
	h.memory, h.states = memory, make([]atomic.Uint32, (len(memory)+window-1)/window)
	h.address, err = c.Reserve(len(memory))
	return h, err
}

func addressOf(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }

// holds reports whether data lies in the job's memory.
func (h *hostMap) holds(data []byte) bool {
	offset := addressOf(data) - addressOf(h.memory)
	return offset < uintptr(len(h.memory)) && int(offset)+len(data) <= len(h.memory)
}

// find returns the card's address of data, if the card can reach it.
func (h *hostMap) find(data []byte) (address uint64, ok bool) {
	if !h.holds(data) {
		return 0, false
	}
	offset := int(addressOf(data) - addressOf(h.memory))
	for i := offset / window; i*window < offset+len(data); i++ {
		if h.states[i].Load() != mapped && !h.pin(i) {
			return 0, false
		}
	}
	return h.address + uint64(offset), true
}

func (h *hostMap) pin(i int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.states[i].Load() == untried {
		state, part := uint32(mapped), h.memory[i*window:min((i+1)*window, len(h.memory))]
		if h.card.Map(part, h.address+uint64(i*window), vfio.Read|vfio.Write) != nil {
			state = refused
		}
		h.states[i].Store(state)
	}
	return h.states[i].Load() == mapped
}
