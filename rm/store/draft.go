package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/wire"
)

const (
	// maxBatch is the most fragments that one change of the index records.
	maxBatch = 16 << 10
	// writeBack is how many fragments are sent to the disk at a time, so that a
	// sync has little left to wait for.
	writeBack = 16
)

// A draft is an object that is being written, by one goroutine at a time.
type draft struct {
	cutter
	store *Store
	entry *entry
	name  string // that it will have
	file  *os.File
	// object is the entry's as it stands, and unsaved holds the fragments from
	// number saved on.
	object  Object
	saved   int64
	unsaved []fragment
}

// Put stores all of data under a name, in place of any object that has it. Once
// it returns nil, the object survives a loss of power. format is the extension of
// the file. A size that is not 0 is checked against the quota before any is read.
func (s *Store) Put(owner, name, format string, size int64, data io.Reader) (Object, error) {
	s.sync()
	d, err := s.newDraft(Object{Owner: owner, Format: format}, name, size)
	if err != nil {
		return Object{}, err
	}
	defer d.close()
	buffer := int64(relayBuffer)
	if size > 0 { // it is only a hint, so a file that grows must not crawl
		buffer = min(buffer, max(size+1, leastBuffer))
	}
	if reading, writing := relay(d, data, int(buffer)); reading != nil || writing != nil {
		return Object{}, cmp.Or(writing, d.explain(reading))
	}
	err = s.commit([]*draft{d}, func(indexTx) error { return nil }, Job{})
	return d.object, err
}

func (s *Store) newDraft(o Object, name string, size int64) (*draft, error) {
	if err := cmp.Or(wire.CheckName(o.Owner), wire.CheckName(name)); err != nil {
		return nil, err
	}
	o.ID = newID()
	s.mu.Lock()
	if err := cmp.Or(s.allow(o.Owner, size), s.allow(o.Owner, o.charge()+size)); err != nil {
		s.mu.Unlock()
		return nil, fmt.Errorf("store:%s: %w", name, err)
	}
	e := s.add(o)
	e.holders++
	s.mu.Unlock()
	d := s.draftOf(e, name)
	if err := d.open(context.Background()); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

// draftOf takes over the hold on an entry.
func (s *Store) draftOf(e *entry, name string) *draft {
	s.mu.Lock()
	defer s.mu.Unlock()
	e.drafting = true
	d := &draft{store: s, entry: e, name: name, object: e.Object}
	d.emit = d.write
	return d
}

// open opens the file, and takes up what was saved of it, as far as that is sound.
func (d *draft) open(ctx context.Context) (err error) {
	r := d.store.newReader(d.entry)
	defer r.closeFile()
	for buf := make([]byte, min(d.object.Size, FragmentSize)); d.next < r.fragments(); d.next++ {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		data := buf[:r.length(d.next)]
		if r.load(d.next, data) != nil {
			break
		}
		if len(data) < FragmentSize {
			d.tail = data
			break
		}
	}
	d.saved, d.object.Size = d.next, d.size()
	if d.file, err = d.store.openFile(d.entry); err == nil {
		err = d.file.Truncate(d.size())
	}
	return d.explain(err)
}

func (d *draft) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("store:%s: %w", d.name, explainFull(err))
}

// write writes a fragment, or the start of one.
func (d *draft) write(i int64, data []byte) error {
	d.object.Size = i*FragmentSize + int64(len(data))
	if err := d.charge(); err != nil {
		return d.explain(err)
	}
	if _, err := d.file.WriteAt(data, i*FragmentSize); err != nil {
		return d.explain(err)
	}
	d.unsaved = append(d.unsaved[:i-d.saved], fragment{sum: xxh3.Hash(data)})
	if startWriteBack(d.file, i, data); len(data) == FragmentSize && len(d.unsaved) >= maxBatch {
		return d.save()
	}
	return nil
}

// startWriteBack follows the writing of a fragment.
func startWriteBack(file *os.File, i int64, data []byte) {
	if len(data) == FragmentSize && (i+1)%writeBack == 0 {
		const span = writeBack * FragmentSize
		_ = unix.SyncFileRange(int(file.Fd()), (i+1)*FragmentSize-span, span, unix.SYNC_FILE_RANGE_WRITE) // the sync reports any failure
	}
}

func (d *draft) charge() error {
	s := d.store
	s.mu.Lock()
	defer s.mu.Unlock()
	more := d.object.charge() - d.entry.charged
	if err := cmp.Or(s.current(d.entry), s.allow(d.object.Owner, more)); err != nil {
		return err
	}
	d.entry.charged += more
	s.usage[d.object.Owner] += more
	return nil
}

// checkpoint makes all that was written durable.
func (d *draft) checkpoint() error {
	if err := d.flush(); err != nil {
		return err
	}
	return d.save()
}

// save makes the fragments in the file durable.
func (d *draft) save() error {
	if err := syncNew(d.file); err != nil {
		return d.explain(err)
	}
	d.store.mu.Lock()
	defer d.store.mu.Unlock()
	if d.overtaken() {
		return ErrMoved
	}
	d.entry.recorded = true
	if err := d.store.index.update(d.record); err != nil {
		return fmt.Errorf("store:%s: %w", d.name, err)
	}
	d.store.describe(d.entry, d.object)
	d.saved, d.unsaved = d.object.Size/FragmentSize, d.unsaved[:0]
	return nil
}

func (d *draft) record(tx indexTx) error {
	return errors.Join(tx.put(objectsBucket, string(d.object.ID), d.object), tx.putFragments(d.object.ID, d.saved, d.unsaved))
}

// finish syncs the file, and completes the object's description.
func (d *draft) finish() error {
	if err := d.flush(); err != nil {
		return err
	}
	o := &d.object
	o.Size, o.Name, o.Created = d.size(), d.name, time.Now().UTC()
	if o.Used = o.Created; o.Layout != nil {
		o.Layout = new(o.Layout.WithLength(int(o.Size / int64(media.FrameSize(*o.Layout)))))
	}
	return d.explain(syncNew(d.file))
}

// commit gives drafts their names, records their recipes, and records the end of
// their job if that has an id: all, or none.
func (s *Store) commit(drafts []*draft, recipes func(indexTx) error, ended Job) error {
	for _, d := range drafts {
		if err := d.finish(); err != nil {
			return err
		}
	}
	if s.rack != nil {
		return s.publish(drafts, recipes, ended)
	}
	var replaced []*entry
	defer func() {
		for _, e := range replaced {
			s.drop(e)
		}
	}()
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.index.update(func(tx indexTx) error {
		_, err := tx.putEnded(ended)
		err = errors.Join(err, recipes(tx))
		for _, d := range drafts {
			d.entry.recorded = true
			if old := s.names[Name{d.object.Owner, d.name}]; old != nil {
				o := old.Object
				o.Name = ""
				err = errors.Join(err, tx.put(objectsBucket, string(o.ID), o))
			}
			err = errors.Join(err, d.record(tx))
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, d := range drafts {
		key := Name{d.object.Owner, d.name}
		if old := s.names[key]; old != nil {
			old.Name, replaced = "", append(replaced, old)
		}
		d.entry.Object, s.names[key] = d.object, d.entry
	}
	return nil
}

// close drops the draft, unless it is committed or something else holds it.
func (d *draft) close() {
	_ = d.file.Close() // what matters has been synced
	d.store.mu.Lock()
	d.entry.drafting = false
	d.store.mu.Unlock()
	d.store.release(d.entry)
}
