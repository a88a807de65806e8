// Package simtest helps the tests of any package to use the simulator.
package simtest

import (
	_ "embed" // for the core
	"os"
	"path/filepath"
	"sync"

	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/sim/verilate"
)

//go:embed echo_core.v
var echo []byte

// Echo returns a core that adds parameter 0 to each byte, and parameter 2 to the
// last of each feed too. If parameter 1 is odd, it stalls at random.
func Echo() image.Core {
	return image.Core{Name: "echo", Module: "echo_core", Sources: []image.File{{Name: "echo_core.v", Text: echo}}}
}

var dir = sync.OnceValue(func() string {
	if dir := os.Getenv(verilate.CacheVariable); dir != "" {
		return dir
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		panic(err)
	}
	return filepath.Join(dir, "accelnode-tests", "sim")
})

// Dir returns the folder in which all tests keep their simulators.
func Dir() string { return dir() }

// Share makes this process and its children use that folder. Call it in TestMain.
func Share() {
	if err := os.Setenv(verilate.CacheVariable, Dir()); err != nil {
		panic(err)
	}
}
