//go:build release

package dist

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/ci/rig/guest"
	"github.com/accelnode/accelnode/rm/monitor"
)

// TestSlurm runs jobs under real Slurm, beside the service, on a guest with two cores.
func TestSlurm(t *testing.T) {
	t.Parallel()
	c := guest.Config{MiB: 1024, QEMU: []string{"-smp", "2"}}
	withDebian(t, &c, `cp "$1"/*_amd64.deb "$REPO/deploy/slurm/accelnode.sbatch" "$REPO/ci/dist/testdata/slurm.sh" .
		gcc -shared -fPIC -o runtime.so "$REPO/ci/dist/testdata/runtime.c"`, made)
	s := booted(t, guest.Boot(t, c))
	s.Must(t, "ip address add 127.0.0.2/8 dev lo") // with 127.0.0.1 alone, Slurm finds no IPv4
	s.root(t, "dpkg -i /mnt/*.deb; sh -e /mnt/slurm.sh")

	const submit = "sbatch --quiet --wait -o log --cpus-per-task=1 --mem=128M "
	var plan monitor.Plan
	confined := func(script string) bool {
		check(t, json.Unmarshal([]byte(s.ann(t, script)), &plan))
		return plan.Threads == 1 && plan.BudgetBytes <= 64<<20
	}
	const ask = "accelnode plan predict --json --on cpu"
	if confined(ask) || plan.Threads != 2 || !confined(submit+"--wrap '"+ask+"'; cat log") {
		t.Errorf("the plan does not follow the allocation: %d threads and %d bytes", plan.Threads, plan.BudgetBytes)
	}

	// The input is larger than the allocation, and a job that passes that is killed.
	s.ann(t, `{ echo YUV4MPEG2 W2048 H2048 F25:1 Cmono; for i in $(seq 40); do echo FRAME; head -c 4M /dev/zero; done; } >big.y4m`)
	const job, done = "filter big.y4m -o out.y4m", " || cat log; cmp big.y4m out.y4m; rm out.y4m; cat log"
	s.ann(t, submit+"/mnt/accelnode.sbatch "+job+done)
	mentions(t, s.ann(t, submit+"--wrap 'accelnode run "+job+"'"+done), "because of the Slurm allocation")
	if jobs := s.ann(t, "accelnode status"); strings.Contains(jobs, "filter") {
		t.Errorf("work left the allocation for the service:\n%s", jobs)
	}

	t.Run("GPUs", func(t *testing.T) {
		// What was found outside the allocation must not be believed inside it.
		const small = "/mnt/accelnode.sbatch filter -o /dev/null --frames :1"
		saw := s.ann(t, `export OCL_ICD_FILENAMES=/mnt/runtime.so
			accelnode devices >/dev/null; uniq runtime.log; : >runtime.log
			`+submit+small+`; echo none: $(cat runtime.log)
			`+submit+`--gres=gpu:1 `+small+` --on opencl || true; uniq runtime.log`)
		if want := "visible all, opens 1 1\nnone:\nvisible 0, opens 1 0\n"; saw != want {
			t.Errorf("the runtime saw %q, want %q", saw, want)
		}
	})
}
