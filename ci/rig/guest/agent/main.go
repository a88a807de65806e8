// Agent runs in a guest, and serves package guest's scripts on a serial port.
package main

import (
	"log"
	"net/rpc"
	"os"
	"os/exec"
	"strings"

	"github.com/accelnode/accelnode/ci/rig/guest"
)

// Shell is the service.
type Shell struct{}

// Run runs one script. Several may run at once.
func (Shell) Run(script string, result *guest.Result) error {
	var stdout, stderr strings.Builder
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/tmp", &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	*result = guest.Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
	return nil
}

func main() {
	port, err := os.OpenFile(os.Args[1], os.O_RDWR, 0)
	if err == nil {
		err = rpc.Register(Shell{})
	}
	if err != nil {
		log.Fatal(err)
	}
	rpc.ServeConn(port)
}
