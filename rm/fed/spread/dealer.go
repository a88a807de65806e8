package spread

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed/deal"
)

const (
	// tick is how often a board is looked at when nothing happens.
	tick = 10 * time.Millisecond
	// offersLife is how long the offers of subtrees count, while the tree stays as it is.
	offersLife = time.Second
	// A node that fails gets no work for a time, which doubles with each failure in a row.
	leastBar, mostBar = 500 * time.Millisecond, time.Minute
	// stallLimit is how long a node that is in the tree may send nothing of what it has ready.
	stallLimit = 10 * time.Second
)

// A dealer does what a job's board on this node decides.
type dealer struct {
	service *Service
	address address
	ctx     context.Context
	users   *gate
	// enlisted, unless it is empty, lists the only other nodes that may work.
	enlisted []string
	// holders need to be sent only this part of a unit's bytes.
	holders    []string
	holderPart float64
	// own queues a task for this node, and returns what runs it. heard takes all news.
	// settled, if set, is called before each deal. All are called with the lock held.
	own     func(units stream.Span) func(context.Context)
	heard   func(event)
	settled func()

	mu        sync.Mutex
	board     deal.Board
	epoch     time.Time
	running   map[*deal.Task]context.CancelFunc
	bars      map[string]bar
	shun      []string
	ends      ends
	delivered int
	offered   time.Time
}

type bar struct {
	length time.Duration
	until  time.Time
}

func (d *dealer) init(p *program) {
	d.running, d.bars, d.holderPart = map[*deal.Task]context.CancelFunc{}, map[string]bar{}, 1
	d.board.Terms, d.board.Self, d.enlisted = p.Terms, d.service.rack.Self(), p.Enlisted
	if d.holders = p.Holders; len(p.Grid.Outputs) > 0 && len(p.Stored) == len(p.Inputs) {
		d.holderPart = float64(p.Grid.Bytes(p.Grid.Boxes(stream.Span{Hi: 1}, nil))) / p.Terms.Bytes
	}
	d.board.Taken = func(from string, units int, twice bool) {
		if twice {
			d.heard(event{Node: from, Twice: units})
		} else {
			d.heard(event{Node: from, Taken: units})
		}
	}
}

func (d *dealer) now() float64 { return time.Since(d.epoch).Seconds() }

// do changes the dealer, and then acts on that.
func (d *dealer) do(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if change(); d.ctx.Err() != nil {
		return
	}
	if d.board.Expecting || time.Since(d.offered) > offersLife {
		d.offer()
	}
	if d.settled != nil {
		d.settled()
	}
	start, stop := d.board.Deal(d.now())
	for _, t := range start {
		d.start(t)
	}
	for _, t := range stop {
		if cancel := d.running[t]; cancel != nil {
			cancel()
		}
	}
}

// watch follows the clock and the tree until the job ends.
func (d *dealer) watch() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for changed := d.service.rack.Changed(); d.ctx.Err() == nil; {
		select {
		case <-ticker.C:
			d.do(func() {})
		case <-changed:
			changed = d.service.rack.Changed()
			d.do(func() { d.offered = time.Time{} })
		case <-d.ctx.Done():
		}
	}
}

// offer brings the board's workers up to date with the tree.
func (d *dealer) offer() {
	s := d.service
	rack := deal.Rack{Tree: s.rack.Tree(), Home: d.address.Home, Speed: s.speed, Shunned: func(id string) bool {
		return len(d.enlisted) > 0 && !slices.Contains(d.enlisted, id) || slices.Contains(d.shun, id) || time.Now().Before(d.bars[id].until)
	}}
	own, below := rack.Offers(d.board.Self)
	d.board.Join(own)
	d.offered, d.board.Expecting = time.Now(), false
	joined := []string{own.ID}
	for _, o := range below {
		rate, pending := s.linkTo(o.ID)
		if d.board.Expecting = d.board.Expecting || pending; rate == 0 {
			continue
		}
		if o.Link = rate * float64(o.Nodes); slices.Contains(d.holders, o.ID) {
			o.Link /= max(d.holderPart, 1e-3)
		}
		d.board.Join(o)
		joined = append(joined, o.ID)
	}
	for _, id := range d.board.Workers() {
		if slices.Contains(d.shun, id) {
			d.board.Leave(id)
		} else if !slices.Contains(joined, id) {
			d.board.Retire(id) // if it has left the tree, its orders fail
		}
	}
}

func (d *dealer) start(t *deal.Task) {
	if !d.users.enter() {
		return
	}
	var run func(context.Context)
	if t.Worker == d.board.Self {
		run = d.own(t.Span)
	} else {
		o := order{d.address, t.Span, d.ends, d.board.Beat, d.delivered, d.shun}
		run = func(ctx context.Context) { d.place(ctx, t.Worker, o) }
	}
	ctx, cancel := context.WithCancel(d.ctx)
	d.running[t] = cancel
	go func() {
		defer d.users.leave()
		defer cancel()
		run(ctx)
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.running, t)
	}()
}

// place gives an order to the head of a subtree, and takes its news.
func (d *dealer) place(ctx context.Context, head string, o order) {
	left, wrong := deal.Spans{o.Units}, false
	err := orderPath.call(ctx, d.service, head, o, func(r io.Reader) error {
		for events := json.NewDecoder(r); len(left) > 0; {
			var e event
			if err := events.Decode(&e); err != nil {
				return err
			} else if wrong = e.Last && e.Wrong; e.Last {
				return errors.New(e.Fault)
			}
			d.do(func() {
				if e.Result != nil {
					delete(d.bars, head)
					left.Remove(e.Result.Units)
					d.board.Done(head, e.Result.Units, e.Rate, d.now())
				}
				d.heard(e)
			})
		}
		return nil
	})
	if err != nil && ctx.Err() == nil {
		d.do(func() { d.fail(head, err, wrong) })
	}
}

// fail takes a node's work away, and keeps more from it for a time.
func (d *dealer) fail(id string, err error, wrong bool) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("its connection broke")
	}
	if b := d.bars[id]; time.Now().After(b.until) {
		b.length = min(max(2*b.length, leastBar), mostBar)
		d.bars[id] = bar{b.length, time.Now().Add(b.length)}
	}
	d.offered = time.Time{}
	d.heard(event{Node: id, Lost: d.board.Leave(id), Fault: wire.Portable(err).Text, Wrong: wrong})
}

// newPiece returns a piece of this node's, but for its inputs. The caller holds the lock.
func (d *dealer) newPiece(units stream.Span) *piece {
	return &piece{units: units, ends: d.ends, later: time.Duration(d.board.Beat.Left * float64(time.Second))}
}

// finished records a piece of this node's. The caller holds the lock.
func (d *dealer) finished(p *piece) {
	d.board.Ran(p.units.Len(), p.seconds)
	d.board.Done(d.board.Self, p.units, 0, d.now())
}
