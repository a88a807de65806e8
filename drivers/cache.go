package drivers

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

// CacheDir returns the folder for compiled kernels and measurements, which may
// not exist yet. It returns "" if the user has no such folder.
func CacheDir() string {
	if dir := os.Getenv("ACCELNODE_CACHE"); dir != "" {
		return dir
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "accelnode")
}

// A Cache is a folder within CacheDir. It only saves time, so an entry that cannot
// be read counts as absent, and one that cannot be written is dropped.
//
// An entry is a file named for the hash of its key. It holds a checksum of that
// name and the value, then the value.
type Cache string

func (c Cache) path(key string) string {
	dir := CacheDir()
	if dir == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(dir, string(c), hex.EncodeToString(sum[:16]))
}

func checksum(path string, value []byte) []byte {
	h := sha256.New()
	h.Write([]byte(filepath.Base(path)))
	h.Write(value)
	return h.Sum(nil)
}

// Trusted reports whether this user or root owns a file. No other's cached code is run.
func Trusted(file fs.FileInfo) bool {
	owner := int(file.Sys().(*syscall.Stat_t).Uid)
	return owner == 0 || owner == os.Geteuid()
}

// Get returns the value of a key.
func (c Cache) Get(key string) (value []byte, ok bool) {
	f, err := os.Open(c.path(key))
	if err != nil {
		return nil, false
	}
	defer f.Close()
	stat, err := f.Stat()
	if err != nil || stat.Size() <= sha256.Size || !Trusted(stat) {
		return nil, false
	}
	entry := make([]byte, stat.Size())
	_, err = io.ReadFull(f, entry)
	value = entry[sha256.Size:]
	return value, err == nil && bytes.Equal(entry[:sha256.Size], checksum(f.Name(), value))
}

// Put keeps a value that is not empty, if it can.
func (c Cache) Put(key string, value []byte) {
	path := c.path(key)
	if dir := filepath.Dir(path); path != "" && os.MkdirAll(dir, 0o700) == nil {
		_ = renameio.WriteFile(path, append(checksum(path, value), value...), 0o600, renameio.WithTempDir(dir))
	}
}
