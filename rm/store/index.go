package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/zeebo/xxh3"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"golang.org/x/sys/unix"
)

// Version is the version of the format.
const Version = 1

const (
	indexName = "index.db"

	metaBucket      = "meta"
	objectsBucket   = "objects"
	fragmentsBucket = "fragments"
	recipesBucket   = "recipes"
	jobsBucket      = "jobs"
	endedBucket     = "ended"

	formatKey = "format"

	// headroom is the disk space kept for the index to grow into, so that
	// objects can be removed when the disk is full.
	headroom = 1 << 20
)

// A format is the record that says what the rest of a store is.
type format struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
}

// An index holds all that is known of objects and jobs, but for their bytes.
type index struct {
	db   *bbolt.DB
	file *os.File // the database's own
	id   string
}

// openIndex opens the index in dir, or makes one if the folder of objects is empty.
func openIndex(dir, objects string) (*index, error) {
	if err := makeFolder(objects); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, indexName)
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		if err := createIndex(path, objects); err != nil {
			return nil, err
		}
	}
	x, err := openDatabase(path)
	if err != nil {
		return nil, err
	}
	var f format
	err = x.view(func(tx indexTx) error { return tx.get(metaBucket, formatKey, &f) })
	if err == nil && f.Version != Version {
		err = fmt.Errorf("its format has version %d, and this program reads version %d; use a newer accelnode", f.Version, Version)
	}
	if err != nil {
		return nil, errors.Join(err, x.db.Close())
	}
	x.id = f.ID
	return x, nil
}

func createIndex(path, objects string) error {
	if files, err := os.ReadDir(objects); err != nil {
		return err
	} else if len(files) > 0 {
		return fmt.Errorf("%s is missing or empty, but there are objects; restore it, or move %s away to start afresh", indexName, objects)
	}
	draft := path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	x, err := openDatabase(draft)
	if err != nil {
		return err
	}
	err = x.update(func(tx indexTx) error {
		for _, name := range []string{metaBucket, objectsBucket, fragmentsBucket, recipesBucket, jobsBucket, endedBucket} {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		return tx.put(metaBucket, formatKey, format{Version, string(newID())})
	})
	if err = errors.Join(err, x.db.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func openDatabase(path string) (*index, error) {
	x := &index{}
	err := guard(func() (err error) {
		x.db, err = bbolt.Open(path, 0o600, &bbolt.Options{
			Timeout: time.Nanosecond,
			OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
				x.file, err = os.OpenFile(name, flag, mode)
				return x.file, err
			},
		})
		return err
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, errors.New("another process has it open")
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", indexName, err)
	}
	return x, nil
}

// guard turns the panics with which bbolt meets a damaged file into errors.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the index is %w: %v", ErrDamaged, cause)
		}
	}()
	return use()
}

type indexTx struct{ *bbolt.Tx }

func (x *index) view(read func(indexTx) error) error {
	return guard(func() error { return x.db.View(func(tx *bbolt.Tx) error { return read(indexTx{tx}) }) })
}

// update makes a change durably, or not at all.
func (x *index) update(write func(indexTx) error) error {
	return explainFull(guard(func() error {
		return x.db.Update(func(tx *bbolt.Tx) error {
			// This is only a hint: it fails on a full disk, which is when the last one pays.
			_ = unix.Fallocate(int(x.file.Fd()), unix.FALLOC_FL_KEEP_SIZE, tx.Size(), headroom)
			return write(indexTx{tx})
		})
	}))
}

func (tx indexTx) bucket(name string) *bbolt.Bucket { return tx.Bucket([]byte(name)) }

// put writes a record: a checksum, and then a value as JSON.
func (tx indexTx) put(bucket, key string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return tx.bucket(bucket).Put([]byte(key), append(binary.BigEndian.AppendUint64(nil, xxh3.Hash(text)), text...))
}

func (tx indexTx) get(bucket, key string, value any) error {
	record := tx.bucket(bucket).Get([]byte(key))
	if len(record) < 8 || binary.BigEndian.Uint64(record) != xxh3.Hash(record[8:]) {
		return fmt.Errorf("the record %.40q of %s in %s is %w", key, bucket, indexName, ErrDamaged)
	}
	return json.Unmarshal(record[8:], value)
}

// all returns every record of a bucket.
func all[T any](x *index, bucket string) (list []T, err error) {
	err = x.view(func(tx indexTx) error {
		return tx.bucket(bucket).ForEach(func(key, _ []byte) error {
			list = append(list, *new(T))
			return tx.get(bucket, string(key), &list[len(list)-1])
		})
	})
	return list, err
}

// forget deletes all that is recorded of an object.
func (tx indexTx) forget(id ID) error {
	err := tx.bucket(fragmentsBucket).DeleteBucket([]byte(id))
	if errors.Is(err, bolterrors.ErrBucketNotFound) {
		err = nil
	}
	return errors.Join(err, tx.bucket(objectsBucket).Delete([]byte(id)), tx.bucket(recipesBucket).Delete([]byte(id)))
}

// A fragment is the checksum of a fragment's bytes, and where they lie compressed
// once the object is cold.
type fragment struct {
	sum            uint64
	offset, length int64
}

const fragmentRecord = 24

func fragmentKey(i int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(i)) }

// putFragments records some fragments of an object, from number first on.
func (tx indexTx) putFragments(id ID, first int64, fragments []fragment) error {
	b, err := tx.bucket(fragmentsBucket).CreateBucketIfNotExists([]byte(id))
	for i := 0; i < len(fragments) && err == nil; i++ {
		f, record := fragments[i], make([]byte, 0, fragmentRecord)
		for _, n := range []uint64{f.sum, uint64(f.offset), uint64(f.length)} {
			record = binary.BigEndian.AppendUint64(record, n)
		}
		b.FillPercent = 1 // keys come in order
		err = b.Put(fragmentKey(first+int64(i)), record)
	}
	return err
}

func (x *index) fragment(id ID, i int64) (f fragment, err error) {
	err = x.view(func(tx indexTx) error {
		var record []byte
		if b := tx.bucket(fragmentsBucket).Bucket([]byte(id)); b != nil {
			record = b.Get(fragmentKey(i))
		}
		if len(record) != fragmentRecord {
			return errors.New("the index has no checksum for it")
		}
		order := binary.BigEndian
		f = fragment{order.Uint64(record), int64(order.Uint64(record[8:])), int64(order.Uint64(record[16:]))}
		return nil
	})
	return f, err
}
