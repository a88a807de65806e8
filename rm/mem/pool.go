package mem

import "slices"

// A pool divides an address space. It gives out the lowest addresses that fit,
// so that a job keeps to the same few pages, which stay in cache.
type pool struct {
	free       []hole // by address, never adjacent
	limit      int    // on used
	used, peak int
}

type hole struct{ offset, size int }

func newPool(size int) pool { return pool{free: []hole{{0, size}}, limit: size} }

func (p *pool) alloc(size int) (offset int, ok bool) {
	if p.used+size > p.limit {
		return 0, false
	}
	for i, h := range p.free {
		switch {
		case h.size < size:
			continue
		case h.size == size:
			p.free = slices.Delete(p.free, i, i+1)
		default:
			p.free[i] = hole{h.offset + size, h.size - size}
		}
		p.used += size
		p.peak = max(p.peak, p.used)
		return h.offset, true
	}
	return 0, false
}

func (p *pool) release(offset, size int) {
	p.used -= size
	i, _ := slices.BinarySearchFunc(p.free, offset, func(h hole, offset int) int { return h.offset - offset })
	joinsBelow := i > 0 && p.free[i-1].offset+p.free[i-1].size == offset
	joinsAbove := i < len(p.free) && p.free[i].offset == offset+size
	switch {
	case joinsBelow && joinsAbove:
		p.free[i-1].size += size + p.free[i].size
		p.free = slices.Delete(p.free, i, i+1)
	case joinsBelow:
		p.free[i-1].size += size
	case joinsAbove:
		p.free[i] = hole{offset, size + p.free[i].size}
	default:
		p.free = slices.Insert(p.free, i, hole{offset, size})
	}
}
