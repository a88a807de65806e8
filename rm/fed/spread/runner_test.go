package spread

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/fed/cut"
)

func TestPiecesFetchAheadAsFarAsThereIsRoom(t *testing.T) {
	const queued = 6
	for roomy, want := range map[bool]int{false: 2, true: 3} {
		synctest.Test(t, func(t *testing.T) {
			r, finish := &runner{grid: &cut.Grid{Bands: 1}, roomy: roomy}, make(chan struct{})
			var held atomic.Int64
			for range queued {
				p := r.queue(&piece{
					inputs: func(context.Context, map[string][]stream.Box) (map[string]graph.Source, func(), error) {
						held.Add(1)
						return nil, func() { held.Add(-1) }, nil
					},
					direct: func() map[string]graph.Writer {
						<-finish
						return map[string]graph.Writer{}
					},
				})
				go func() {
					if err := r.run(t.Context(), p); err != nil {
						t.Error(err)
					}
				}()
			}
			for left := queued; left > 0; left-- {
				if synctest.Wait(); int(held.Load()) != min(want, left) {
					t.Errorf("roomy is %v, and %d of %d pieces hold inputs", roomy, held.Load(), left)
				}
				finish <- struct{}{}
			}
		})
	}
}
