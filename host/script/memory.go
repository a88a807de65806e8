package script

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"go.starlark.net/starlark"
)

// MaxGrowth is how many bytes the program's heap may grow by while a script runs,
// and so about how many its own lists and strings may take.
const MaxGrowth = 1 << 30

// watchMemory cancels a thread that passes MaxGrowth, until stop is called. A
// script that is over at once pays for nothing but a timer.
func watchMemory(thread *starlark.Thread) (stop func()) {
	const every = 5 * time.Millisecond
	stopped := make(chan struct{})
	timer := time.AfterFunc(every, func() {
		for limit, ticks := heapBytes()+MaxGrowth, time.Tick(every); !holdsMore(limit); {
			select {
			case <-stopped:
				return
			case <-ticks:
			}
		}
		thread.Cancel(fmt.Sprintf("it passed the limit of %d MiB of memory; look for a list or a string that never stops growing", MaxGrowth>>20))
	})
	return func() {
		timer.Stop()
		close(stopped)
	}
}

// holdsMore reports whether the heap passes a limit even without its garbage.
func holdsMore(limit int) bool {
	if heapBytes() <= limit {
		return false
	}
	runtime.GC()
	return heapBytes() > limit
}

func heapBytes() int {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}
