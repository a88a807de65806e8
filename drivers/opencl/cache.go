package opencl

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/accelnode/accelnode/drivers"
)

// A cache entry is a file named for the hash of its key. It holds a checksum of
// that name and the value, then the value. The cache only saves time, so an entry
// that cannot be read counts as absent, and one that cannot be written is dropped.

func cachePath(section, key string) string {
	dir := drivers.CacheDir()
	if dir == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(dir, "opencl", section, hex.EncodeToString(sum[:16]))
}

func checksum(path string, value []byte) []byte {
	h := sha256.New()
	h.Write([]byte(filepath.Base(path)))
	h.Write(value)
	return h.Sum(nil)
}

func readCache(section, key string) (value []byte, ok bool) {
	path := cachePath(section, key)
	entry, err := os.ReadFile(path)
	if err != nil || len(entry) <= sha256.Size {
		return nil, false
	}
	value = entry[sha256.Size:]
	return value, bytes.Equal(entry[:sha256.Size], checksum(path, value))
}

// writeCache reports whether the entry was kept.
func writeCache(section, key string, value []byte) bool {
	path := cachePath(section, key)
	dir := filepath.Dir(path)
	return path != "" && os.MkdirAll(dir, 0o700) == nil &&
		renameio.WriteFile(path, append(checksum(path, value), value...), 0o600, renameio.WithTempDir(dir)) == nil
}
