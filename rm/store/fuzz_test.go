package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
)

// Whatever a record of the index holds, even under a checksum that matches, the store
// is refused or opens. An object then gives an error, or only bytes that were put.
func FuzzRecords(f *testing.F) {
	const text = "an object"
	sound := f.TempDir()
	s, err := Open(Config{Dir: sound})
	check(f, err)
	o, err := s.Put("ann", "x", "", 0, strings.NewReader(text))
	check(f, err)
	check(f, s.Close())
	places := [][2]string{{objectsBucket, string(o.ID)}, {jobsBucket, "j"}, {endedBucket, "ann"}, {metaBucket, formatKey}, {fragmentsBucket, string(fragmentKey(0))}}
	const standIn = "THEID" // for the object's, which differs on each run
	id := o.ID
	o.ID = standIn
	job := Job{ID: "j", Owner: "ann", Status: []byte("{}"), Recipe: Recipe{Inputs: map[string]Input{"a": {ID: standIn}}}, Drafts: map[string]Draft{"b": {ID: standIn, Name: "y"}}}
	for i, value := range []any{o, job, []Job{job}, format{Version, "A"}, strings.Repeat("f", fragmentRecord-2)} {
		record, err := json.Marshal(value)
		check(f, err)
		f.Add(uint8(i), record)
	}
	f.Add(uint8(1), []byte(`{"primary":"a node, in a store that was never in a rack"}`))
	for _, field := range []string{`"size":-1`, `"size":9223372036854775807`, `"away":true`, `"cold":true`, `"copies":{"a":1}`} {
		f.Add(uint8(0), []byte(`{"id":"THEID","owner":"ann","name":"x","size":9,`+field+"}"))
	}
	f.Fuzz(func(t *testing.T, place uint8, record []byte) {
		if bytes.ContainsAny(record, `/\`) { // stay in the folder
			return
		}
		dir, at := t.TempDir(), places[int(place)%len(places)]
		check(t, os.CopyFS(dir, os.DirFS(sound)))
		x, err := openDatabase(filepath.Join(dir, indexName))
		check(t, err)
		check(t, x.update(func(tx indexTx) error {
			if at[0] == fragmentsBucket {
				return tx.bucket(at[0]).Bucket([]byte(id)).Put([]byte(at[1]), record)
			}
			record = bytes.ReplaceAll(record, []byte(standIn), []byte(id))
			return tx.bucket(at[0]).Put([]byte(at[1]), append(binary.BigEndian.AppendUint64(nil, xxh3.Hash(record)), record...))
		}))
		check(t, x.db.Close())
		s, err := Open(Config{Dir: dir})
		if err != nil {
			return
		}
		defer s.Close()
		_, _ = s.Ended()
		for _, w := range s.Pending() {
			w.Close()
		}
		for _, o := range s.List("ann") {
			if r, err := s.Read("ann", o.Name); err == nil {
				got, _ := io.ReadAll(r.Bytes(t.Context()))
				if r.Close(); len(got) > 0 && string(got) != text {
					t.Errorf("%s holds %q", o.Name, got)
				}
			}
		}
	})
}
