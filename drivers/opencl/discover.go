package opencl

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/worker"
)

// nvidiaLibrary is what a container runtime provides, often with no ICD file.
const nvidiaLibrary = "libnvidia-opencl.so.1"

// Discover lists the devices of every installed runtime. It answers from the
// cache if nothing has changed since Rediscover last ran. A runtime that is
// broken has no devices; Diagnose says why. It fails only when ctx ends.
func Discover(ctx context.Context) ([]drivers.Device, error) {
	if devices, ok := Known(); ok {
		return devices, nil
	}
	return Rediscover(ctx)
}

// Known is Discover where that needs no worker: no runtime is installed, or the
// cache is current. It only reads a few small files.
func Known() (devices []drivers.Device, ok bool) {
	runtimes := installed("/")
	if len(runtimes) == 0 {
		return nil, true
	}
	var known surveys
	if text, ok := deviceCache.Get(surveysKey(runtimes)); ok && json.Unmarshal(text, &known) == nil && known.current(runtimes) {
		devices, err := devicesOf(known.List)
		return devices, err == nil
	}
	return nil, false
}

// Rediscover is Discover that asks every runtime afresh.
func Rediscover(ctx context.Context) ([]drivers.Device, error) {
	list, err := surveyAll(ctx, installed("/"))
	if err != nil {
		return nil, err
	}
	return devicesOf(list)
}

// Devices lists the devices of one runtime, which need not be installed.
func (r Runtime) Devices(ctx context.Context) ([]drivers.Device, error) {
	s := r.survey(ctx)
	if s.Failure != "" {
		return nil, fmt.Errorf("OpenCL runtime %s: %s", r.Library, s.Failure)
	}
	return devicesOf([]survey{s})
}

// installed lists runtimes as the usual ICD loaders do, then adds NVIDIA's if
// its kernel driver is there and the user has not chosen a list.
func installed(root string) []Runtime {
	libraries := strings.Split(os.Getenv("OCL_ICD_FILENAMES"), ":")
	chosen := cmp.Or(os.Getenv("OCL_ICD_VENDORS"), os.Getenv("OPENCL_VENDOR_PATH"))
	vendors := root + "etc/OpenCL/vendors"
	files := glob(cmp.Or(chosen, vendors), "*.icd")
	switch stat, err := os.Stat(chosen); {
	case chosen == "" || err == nil && stat.IsDir():
	case !strings.HasSuffix(chosen, ".icd"):
		libraries = append(libraries, chosen)
	case err != nil:
		files = []string{vendors + "/" + chosen}
	default:
		files = []string{chosen}
	}
	for _, file := range files {
		libraries = append(libraries, readText(file))
	}
	isNVIDIA := func(library string) bool { return strings.Contains(library, "libnvidia-opencl") }
	if chosen == "" && exists(root+"dev/nvidiactl") && !slices.ContainsFunc(libraries, isNVIDIA) {
		libraries = append(libraries, nvidiaLibrary)
	}
	var runtimes []Runtime
	for i, library := range libraries {
		if library != "" && slices.Index(libraries, library) == i {
			runtimes = append(runtimes, Runtime{Library: library})
		}
	}
	return runtimes
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// surveys is the cached result of discovery.
type surveys struct {
	State string
	Time  time.Time
	List  []survey
}

// current reports whether the surveys still hold. A runtime that gave no device
// may only have been busy, so it is asked again now and then, but not by every run.
func (s *surveys) current(runtimes []Runtime) bool {
	const retry = 10 * time.Minute
	barren := slices.ContainsFunc(s.List, func(s survey) bool { return len(s.Devices) == 0 })
	return s.State == machineState(runtimes) && (!barren || time.Since(s.Time).Abs() < retry)
}

// surveysKey holds what tells apart the users of one cache: machines, accounts
// and environments. Each has an entry of its own.
func surveysKey(runtimes []Runtime) string {
	host, _ := os.Hostname()
	groups, _ := os.Getgroups()
	return fmt.Sprintln(host, os.Getuid(), groups, runtimes, runtimeEnvironment())
}

// machineState changes with a boot, an installed library, a device file or this program.
func machineState(runtimes []Runtime) string {
	state := []byte(readText("/proc/sys/kernel/random/boot_id"))
	paths := append(deviceFiles("/"), "/etc/ld.so.cache", "/proc/self/exe")
	for _, r := range runtimes {
		paths = append(paths, r.Library)
	}
	for _, path := range paths {
		if s, err := os.Stat(path); err == nil && s.Mode().IsRegular() {
			state = fmt.Appendln(state, path, s.Size(), s.ModTime().UnixNano())
		} else if err == nil {
			state = fmt.Appendln(state, path, openable(path))
		}
	}
	return string(state)
}

// runtimeEnvironment returns the variables that steer runtimes.
func runtimeEnvironment() []string {
	prefixes := []string{
		"OCL_", "OPENCL_", "CL_", "LD_LIBRARY_PATH=", "LD_PRELOAD=", "POCL_", "OCLGRIND_", "RUSTICL_",
		"CUDA_VISIBLE", "CUDA_DEVICE", "NVIDIA_VISIBLE", "GPU_", "ROCR_", "HSA_", "AMD_", "ZE_", "NEO",
	}
	list := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return !slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(v, p) })
	})
	slices.Sort(list)
	return list
}

// surveyAll asks all runtimes at once, and caches their answers.
func surveyAll(ctx context.Context, runtimes []Runtime) ([]survey, error) {
	found := surveys{machineState(runtimes), time.Now(), make([]survey, len(runtimes))}
	var asking sync.WaitGroup
	for i, r := range runtimes {
		asking.Go(func() { found.List[i] = r.survey(ctx) })
	}
	asking.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if text, err := json.Marshal(found); err == nil && len(runtimes) > 0 {
		deviceCache.Put(surveysKey(runtimes), text)
	}
	return found.List, nil
}

func (r Runtime) survey(ctx context.Context) (s survey) {
	answer, err := worker.Command{Kind: describeKind, Spec: r.Library, Env: r.Env}.Ask(ctx)
	if err == nil {
		err = json.Unmarshal(answer, &s)
	}
	if err != nil {
		s.Failure = err.Error()
	}
	s.Runtime = r
	return s
}

func devicesOf(list []survey) ([]drivers.Device, error) {
	var devices []drivers.Device
	named := map[string]int{}
	for _, s := range list {
		for _, d := range s.Devices {
			base := d.Info.Name
			d.Runtime, d.Info.Name = s.Runtime, fmt.Sprintf("%s:%d", base, named[base])
			named[base]++
			device, err := newDevice(d)
			if err != nil {
				return nil, err
			}
			devices = append(devices, device)
		}
	}
	return devices, nil
}
