package opencl

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/drivers/opencl/cl"
)

// tidy reduces a failed build to its log, with places that the author knows.
// PoCL adds places in a temporary file. Oclgrind and NVIDIA's compiler may ignore
// #line, and number the lines of the whole source under a name of their own.
func tidy(err error, source string) error {
	failed, ok := errors.AsType[*cl.BuildError](err)
	if !ok || failed.Log == "" {
		return err
	}
	log := regexp.MustCompile(` <Spelling=[^>]*>+`).ReplaceAllString(failed.Log, "")
	log = regexp.MustCompile(`(?m)^(input\.cl|<kernel>):\d+`).ReplaceAllStringFunc(log, func(place string) string {
		file, number, _ := strings.Cut(place, ":")
		if strings.Contains(source, fmt.Sprintf("#line 1 %q", file)) {
			return place // the author's own file has that name
		}
		n, _ := strconv.Atoi(number)
		return presumed(source, file, n)
	})
	return errors.New(log)
}

// presumed returns the file and line that #line directives give line n of the source.
func presumed(source, file string, n int) string {
	lines := strings.Split(source, "\n")
	for i := min(n-1, len(lines)); i > 0; i-- {
		var first int
		var name string
		if _, err := fmt.Sscanf(lines[i-1], "#line %d %q", &first, &name); err == nil {
			return fmt.Sprintf("%s:%d", name, first+n-1-i)
		}
	}
	return fmt.Sprintf("%s:%d", file, n)
}
