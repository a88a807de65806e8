package script

import (
	_ "embed"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// libraryFile names the library in call stacks. No script has this name, since
// that of a script is never a path.
const libraryFile = "built-in/library.star"

//go:embed library.star
var librarySource string

// addLibrary adds the built-in functions that are written in Starlark. They are
// compiled when the first is called, so that other jobs start no later.
func addLibrary(all starlark.StringDict) {
	load := sync.OnceValues(func() (starlark.StringDict, error) {
		return starlark.ExecFileOptions(&syntax.FileOptions{}, &starlark.Thread{}, libraryFile, librarySource, all)
	})
	for _, name := range []string{"pyramid", "track", "by_field", "progressive", "side_by_side", "crop_region"} {
		all[name] = starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			library, err := load()
			if err != nil {
				return nil, err
			}
			return starlark.Call(thread, library[name], args, kwargs)
		})
	}
}
