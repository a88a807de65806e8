package guest

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// initScript takes the modules' paths and Config.Init. A failure ends process 1,
// and with it QEMU.
const initScript = `#!/bin/busybox sh
set -e
export PATH=/bin HOME=/root
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /root /mnt /run /tmp /var/tmp
chmod 755 /
chmod 1777 /tmp /var/tmp
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
for module in %s; do insmod $module; done
until [ -e /dev/vport*p1 ]; do sleep 0.01; done
guest-agent /dev/vport*p1 &
%s
wait
`

// An archive is an initramfs in the making, in cpio's "newc" format. Its first
// error sticks.
type archive struct {
	data    bytes.Buffer
	has     map[string]bool
	modules []string // in the order of loading
	err     error
}

func writeInitramfs(file string, c Config, agent string) error {
	a := &archive{has: map[string]bool{"/": true}}
	a.copy("/bin/busybox", tool("busybox"))
	a.copy("/bin/guest-agent", agent)
	for to, from := range c.Files {
		a.copy(to, from)
	}
	modules := []string{"virtio_pci", "virtio_console"}
	if len(c.Disks) > 0 {
		modules = append(modules, "virtio_blk")
	}
	index := a.indexModules()
	for _, name := range append(modules, c.Modules...) {
		a.addModule(name, index)
	}
	a.add("/init", syscall.S_IFREG|0o755, fmt.Appendf(nil, initScript, strings.Join(a.modules, " "), c.Init))
	a.add("/TRAILER!!!", 0, nil)
	if a.err != nil {
		return a.err
	}
	return os.WriteFile(file, a.data.Bytes(), 0o600)
}

func (a *archive) fail(err error) { a.err = cmp.Or(a.err, err) }

// add appends an entry, after the folders above it.
func (a *archive) add(name string, mode uint32, data []byte) {
	if a.has[name] {
		return
	}
	a.has[name] = true
	a.add(path.Dir(name), syscall.S_IFDIR|0o755, nil)
	a.data.WriteString("070701")
	// Inode, mode, owner, group, links, time, size, four device numbers, the name's size, checksum.
	for _, field := range []int{len(a.has), int(mode), 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name), 0} {
		fmt.Fprintf(&a.data, "%08x", field)
	}
	for _, part := range [][]byte{[]byte(name[1:] + "\x00"), data} {
		a.data.Write(part)
		a.data.Write(make([]byte, -a.data.Len()&3))
	}
}

// copy adds a file or folder of the host, following links.
func (a *archive) copy(to, from string) {
	to = path.Join("/", to)
	if a.has[to] && to == from {
		return
	}
	info, err := os.Stat(from)
	if err != nil {
		a.fail(err)
		return
	}
	if info.IsDir() {
		a.add(to, syscall.S_IFDIR|0o755, nil)
		entries, err := os.ReadDir(from)
		a.fail(err)
		for _, entry := range entries {
			a.copy(path.Join(to, entry.Name()), filepath.Join(from, entry.Name()))
		}
		return
	}
	data, err := os.ReadFile(from)
	a.fail(err)
	a.add(to, syscall.S_IFREG|uint32(info.Mode().Perm()), data)
	if program, err := elf.NewFile(bytes.NewReader(data)); err == nil {
		if needed, _ := program.ImportedLibraries(); len(needed) > 0 {
			a.addLibraries(from)
		}
	}
}

func (a *archive) addLibraries(program string) {
	list, err := exec.Command("ldd", program).Output()
	if err != nil {
		a.fail(fmt.Errorf("ldd %s: %w", program, err))
	}
	for word := range strings.FieldsSeq(string(list)) {
		if path.IsAbs(word) {
			a.copy(word, word)
		}
	}
}

// moduleName spells a module as the kernel does.
func moduleName(file string) string {
	return strings.ReplaceAll(strings.TrimSuffix(file, ".ko"), "-", "_")
}

// indexModules finds the file of each module.
func (a *archive) indexModules() map[string]string {
	index := map[string]string{}
	a.fail(filepath.WalkDir(tool("modules"), func(file string, _ fs.DirEntry, err error) error {
		if filepath.Ext(file) == ".ko" {
			index[moduleName(filepath.Base(file))] = file
		}
		return err
	}))
	return index
}

// addModule adds a module after those that it depends on.
func (a *archive) addModule(name string, index map[string]string) {
	name = moduleName(name)
	to := "/lib/modules/" + name + ".ko"
	if slices.Contains(a.modules, to) {
		return
	}
	data, err := os.ReadFile(index[name])
	if err != nil {
		a.fail(fmt.Errorf("kernel module %s: %w", name, err))
		return
	}
	_, rest, _ := bytes.Cut(data, []byte("\x00depends="))
	depends, _, _ := bytes.Cut(rest, []byte{0})
	for other := range strings.FieldsFuncSeq(string(depends), func(r rune) bool { return r == ',' }) {
		a.addModule(other, index)
	}
	a.add(to, syscall.S_IFREG|0o644, data)
	a.modules = append(a.modules, to)
}
