package ci

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
)

// A number on the page of limits is followed by a comment that names its package and constant.
var statedLimit = regexp.MustCompile(`([\d,⁰¹²³⁴-⁹]+(?: [KMG]iB)?) <!-- (\S+) (\w+) -->`)

func TestLimitsAreThoseOfTheCode(t *testing.T) {
	page, err := os.ReadFile("../docs/limits.md")
	stated := statedLimit.FindAllStringSubmatch(string(page), -1)
	if err != nil || len(stated) == 0 || len(stated) != strings.Count(string(page), "<!--") {
		t.Fatalf("%d limits were found, and some comment has no number: %v", len(stated), err)
	}
	for _, m := range stated {
		if n, err := valueOf(m[2], m[3]); err != nil || !slices.Contains(spellings(n), m[1]) {
			t.Errorf("the page has %s for %s.%s, which is %d: %v", m[1], m[2], m[3], n, err)
		}
	}
}

func spellings(n int64) []string {
	all, raised := []string{humanize.Comma(n)}, []rune("⁰¹²³⁴⁵⁶⁷⁸⁹")
	for power := range 63 {
		if n == 1<<power {
			all = append(all, "2"+strings.Map(func(r rune) rune { return raised[r-'0'] }, fmt.Sprint(power)))
		}
	}
	for unit, size := range map[string]int64{"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30} {
		if n%size == 0 {
			all = append(all, fmt.Sprint(n/size, " ", unit))
		}
	}
	return all
}

// valueOf returns a constant whose declaration has only numbers.
func valueOf(dir, name string) (int64, error) {
	paths, _ := filepath.Glob(filepath.Join("..", dir, "*.go"))
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return 0, err
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok {
				continue
			}
			if i := slices.IndexFunc(spec.Names, func(id *ast.Ident) bool { return id.Name == name }); i >= 0 && i < len(spec.Values) {
				result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, types.ExprString(spec.Values[i]))
				if err != nil {
					return 0, err
				}
				n, _ := constant.Int64Val(result.Value)
				return n, nil
			}
		}
	}
	return 0, fmt.Errorf("%s declares no %s", dir, name)
}
