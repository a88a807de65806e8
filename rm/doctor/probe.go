package doctor

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/probe"
)

// withTracing runs one command, as the same user, with leave to trace the kernel.
const withTracing = `sudo setpriv --reuid="$(id -u)" --regid="$(id -g)" --init-groups --inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon "$(command -v accelnode)" doctor`

// tracing starts the probe as a job on the named devices would.
func tracing(devices []string) drivers.Finding {
	subjects := probe.SubjectsFor(devices)
	p := probe.Start(subjects...)
	defer p.Close()
	f := drivers.Finding{Subject: "probe", State: drivers.Present}
	var words []string
	for _, err := range p.Missing() {
		words = append(words, err.Error())
		if f.State = drivers.Absent; errors.Is(err, fs.ErrPermission) {
			f.State, f.Fix = drivers.Denied, withTracing
		}
	}
	if f.State != drivers.Present {
		f.Cause = strings.Join(words, "; ") + "; everything else works"
		return f
	}
	for _, s := range subjects {
		words = append(words, s.String())
	}
	f.Cause = "eBPF times " + strings.Join(words, ", ") + " for --report, --trace and bench"
	return f
}
