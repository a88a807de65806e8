package pack

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/accelnode/accelnode/host/pack/abi"
	"github.com/accelnode/accelnode/host/task"
)

// In the templates' files and their names, NAME stands for the task, and SHORT
// for as much of that as a core's name holds.
//
//go:embed template template-hdl
var templates embed.FS

// ErrName means that a folder's name cannot be that of a new task.
var ErrName = errors.New("the folder gives its name to the task")

// Scaffold writes a working pack to a new folder, and returns the name of its
// task and script: that of the folder, with _ for each hyphen.
func Scaffold(dir string, tasks task.Registry) (name string, err error) {
	return scaffold("template", dir, tasks)
}

// ScaffoldHDL is like Scaffold, but the pack has an FPGA core in place of OpenCL.
func ScaffoldHDL(dir string, tasks task.Registry) (name string, err error) {
	return scaffold("template-hdl", dir, tasks)
}

func scaffold(template, dir string, tasks task.Registry) (name string, err error) {
	name = strings.ReplaceAll(filepath.Base(dir), "-", "_")
	if err := checkName(name); err != nil {
		return "", fmt.Errorf("%w: %w", ErrName, err)
	}
	if err := checkFree(name, tasks); err != nil {
		return "", fmt.Errorf("%w: %w", ErrName, err)
	}
	if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s already exists; choose another name, or move it away", dir)
	} else if err != nil {
		return "", err
	}
	if err := writeTemplate(template, dir, name); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return name, nil
}

func writeTemplate(template, dir, name string) error {
	files, err := templates.ReadDir(template)
	if err != nil {
		return err
	}
	fill := strings.NewReplacer("NAME", name, "SHORT", fmt.Sprintf("%.16s", name)).Replace
	for _, f := range files {
		text, err := templates.ReadFile(template + "/" + f.Name())
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, fill(f.Name())), []byte(fill(string(text))), 0o666); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, abi.HeaderName), []byte(abi.Header), 0o666)
}
