package drivers

import (
	"os"
	"path/filepath"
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
