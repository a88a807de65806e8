package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// An Offer asks a store to copy some objects, and once it has them all, to merge some news.
type Offer struct {
	Objects []Object               `json:"objects"`
	Recipes map[ID]json.RawMessage `json:"recipes,omitempty"`
	News    News                   `json:"news"`
}

// publish is commit for a shared store. A second node has the bytes before any
// node takes a name from an old object, so no one loss can cost both. ended is the
// record of the job whose outputs the drafts are, if that was submitted.
func (s *Store) publish(drafts []*draft, recipes func(indexTx) error, ended Job) error {
	elsewhere := map[string]map[ID]int64{}
	for _, d := range drafts {
		if owner := d.object.Owner; s.quota(owner) > 0 && elsewhere[owner] == nil {
			elsewhere[owner] = s.rack.peers.Unsettled(owner)
		}
	}
	job, _ := s.Job(ended.ID)
	s.sync(job.Primary, job.Alternate)
	news, displaced, err := s.seal(drafts, recipes, ended, elsewhere)
	if err != nil {
		return err
	}
	offer, err := s.offer(news.Objects)
	if err != nil {
		return err
	}
	offer.News = news
	partner := s.rack.peers.Secure(offer, job.Alternate)
	if partner != "" {
		news.Objects = slices.Clone(news.Objects)
		for i := range news.Objects {
			news.Objects[i].claim(partner, true)
		}
	}
	if err := s.Merge(news); err != nil {
		return err
	}
	s.sync(partner, job.Primary, job.Alternate)

	// Of writes to one name that overlap in time, the later one replaces the earlier.
	raced := News{Gone: map[ID]int64{}}
	s.mu.Lock()
	for _, d := range drafts {
		d.object.Copies = d.entry.Copies
		for _, id := range s.displacedFrom(d) {
			if !slices.Contains(displaced, id) {
				raced.Gone[id] = 1
			}
		}
	}
	s.mu.Unlock()
	if len(raced.Gone) > 0 && s.Merge(raced) == nil { // or else both stay
		s.sync(partner)
	}
	return nil
}

// seal makes finished drafts durable, with no names yet. It returns the news that
// commits them, and the objects that have lost those names before.
func (s *Store) seal(drafts []*draft, recipes func(indexTx) error, ended Job, elsewhere map[string]map[ID]int64) (news News, displaced []ID, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if news.Gone = map[ID]int64{}; ended.ID != "" {
		if job, ok := s.rack.jobs[ID(ended.ID)]; !ok || job.Over() {
			return news, nil, ErrMoved
		}
		news.Jobs = []Job{ended}
	}
	for _, d := range drafts {
		if d.overtaken() {
			return news, nil, ErrMoved
		}
		var unseen int64
		for id, bytes := range elsewhere[d.object.Owner] {
			if e := s.objects[id]; e != nil {
				bytes = max(bytes-e.charged, 0)
			}
			unseen += bytes
		}
		if err := s.allow(d.object.Owner, max(unseen, 1)); errors.Is(err, ErrQuota) { // its own bytes are counted already
			return news, nil, d.explain(err)
		}
		if old := s.names[Name{d.object.Owner, d.name}]; old != nil {
			news.Gone[old.ID] = 1
		}
		o := d.object
		o.claim(s.rack.self, true)
		news.Objects, displaced = append(news.Objects, o), append(displaced, s.displacedFrom(d)...)
	}
	for _, d := range drafts {
		d.object.Name = ""
		defer func() { d.object.Name = d.name }()
	}
	err = s.index.update(func(tx indexTx) error {
		err := recipes(tx)
		for _, d := range drafts {
			d.entry.recorded = true
			err = cmp.Or(err, d.record(tx))
		}
		return err
	})
	if err != nil {
		return news, nil, err
	}
	for _, d := range drafts {
		d.entry.sealed = true
		s.describe(d.entry, d.object)
	}
	return news, displaced, nil
}

// displacedFrom returns the objects that have lost a draft's name. The caller holds s.mu.
func (s *Store) displacedFrom(d *draft) (ids []ID) {
	for id := range s.rack.displaced {
		if e := s.names[Name{d.object.Owner, displacedName(d.name, id)}]; e != nil && e.ID == id {
			ids = append(ids, id)
		}
	}
	return ids
}

// overtaken reports whether another node has finished the draft's object. The caller holds Store.mu.
func (d *draft) overtaken() bool { return d.store.current(d.entry) != nil || d.entry.listed() }

// Offer returns the offer of a copy of an object.
func (s *Store) Offer(o Object) (Offer, error) { return s.offer([]Object{o}) }

func (s *Store) offer(objects []Object) (Offer, error) {
	offer := Offer{Objects: objects, Recipes: map[ID]json.RawMessage{}}
	err := s.index.view(func(tx indexTx) error {
		for _, o := range objects {
			if o.RecipeSize == 0 {
				continue
			}
			var recipe json.RawMessage
			if err := tx.get(recipesBucket, string(o.ID), &recipe); err != nil {
				return fmt.Errorf("store:%s: %w", o.Name, err)
			}
			offer.Recipes[o.ID] = recipe
		}
		return nil
	})
	return offer, err
}

// Unsettled returns what counts towards an owner's quota here, and may be
// unknown to the rack: the bytes of the objects that are being written.
func (s *Store) Unsettled(owner string) map[ID]int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	bytes := map[ID]int64{}
	for id, e := range s.objects {
		if e.Owner == owner && e.drafting {
			bytes[id] = e.charged
		}
	}
	return bytes
}

// removeShared is Remove for a shared store.
func (s *Store) removeShared(owner, name string) error {
	s.sync()
	var holders []string
	err := s.revise(func() (News, error) {
		e, err := s.named(owner, name)
		if err != nil {
			return News{}, err
		}
		holders = e.Holders()
		return News{Gone: map[ID]int64{e.ID: 1}}, nil
	})
	if err == nil {
		s.sync(holders...)
	}
	return err
}
