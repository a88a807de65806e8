package doctor

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/accelnode/accelnode/drivers/opencl"
	"github.com/accelnode/accelnode/drivers/probe"
)

// withTracing runs one command, as the same user, with leave to trace the kernel.
const withTracing = `sudo setpriv --reuid="$(id -u)" --regid="$(id -g)" --init-groups --inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon "$(command -v accelnode)" doctor`

// tracing starts the probe as a job on the named devices would.
func tracing(devices []string) opencl.Finding {
	subjects := probe.SubjectsFor(devices)
	p := probe.Start(subjects...)
	defer p.Close()
	f := opencl.Finding{Subject: "probe", State: opencl.StatePresent}
	var words []string
	for _, err := range p.Missing() {
		words = append(words, err.Error())
		if f.State = opencl.StateAbsent; errors.Is(err, fs.ErrPermission) {
			f.State, f.Fix = opencl.StateDenied, withTracing
		}
	}
	if f.State != opencl.StatePresent {
		f.Cause = strings.Join(words, "; ") + "; everything else works"
		return f
	}
	for _, s := range subjects {
		words = append(words, s.String())
	}
	f.Cause = "eBPF times " + strings.Join(words, ", ") + " for --report, --trace and bench"
	return f
}
