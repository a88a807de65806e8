package pack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/task"
)

// addTask reads a [[task]].
func (l *loader) addTask(t *table) {
	name := t.name("name")
	t.check("name", checkFree(name, l.tasks))
	def := &task.Task{Name: name, Doc: strings.TrimSpace(t.text("doc"))}
	ins, outs := t.tables("input"), t.tables("output")
	var taken []string
	port := func(p *table) task.Port {
		name := p.name("name")
		if slices.Contains(taken, strings.ToLower(name)) {
			p.fail("name", "the task has another port or parameter named %q", name)
		}
		taken = append(taken, strings.ToLower(name))
		return task.Port{Name: name, Doc: p.text("doc")}
	}
	for _, p := range ins {
		def.In = append(def.In, port(p))
	}
	for _, p := range outs {
		def.Out = append(def.Out, port(p))
	}
	for _, p := range t.tables("param") {
		def.Params = append(def.Params, readParam(p, port(p)))
	}
	if len(outs) == 0 {
		t.fail("", "task %q needs a [[task.output]]", name)
	}
	def.Bind = readShape(t, def, ins, outs).bind
	def = l.own(*def)

	c := l.readCode(t, def, "")
	examples := l.readExamples(t, def, c.tolerance)
	switch t.word("reference", "c", "expected") {
	case 0:
		if c.native == nil {
			t.fail("reference", "the reference is the C variant, but the task has neither c nor library")
		}
	case 1:
		if !slices.ContainsFunc(examples, func(e exampleEntry) bool { return len(e.expected) > 0 }) {
			t.fail("reference", "the reference is expected files, but no [[task.example]] has any")
		}
	}
	l.added = append(l.added, addition{def, c.variants()})
}

// name reads the name of something that scripts and C can refer to.
func (t *table) name(key string) string {
	name := t.text(key)
	if !t.has(key) {
		t.fail(key, "%s is missing", key)
	}
	t.check(key, checkName(name))
	return name
}

func checkName(name string) error {
	e, _ := (&syntax.FileOptions{}).ParseExpr("", name, 0) // a keyword does not parse
	if id, ok := e.(*syntax.Ident); !ok || id.Name != name || strings.ContainsFunc(name, func(r rune) bool { return r > 'z' }) {
		return fmt.Errorf("%q cannot be a name in a script; use letters, digits and _, start with a letter, and avoid keywords such as in", name)
	}
	return nil
}

// checkFree refuses a name that scripts already know.
func checkFree(name string, tasks task.Registry) error {
	switch {
	case tasks[name] != nil:
		return fmt.Errorf("there is already a task named %q; choose another name, or give that task a [[variant]]", name)
	case script.Reserved(name):
		return fmt.Errorf("%q already has a meaning in scripts; choose another name", name)
	}
	return nil
}

func readParam(t *table, named task.Port) task.Param {
	p := task.Param{Name: named.Name, Doc: named.Doc, Default: t.value("default", t.get("default")), Min: t.whole("min"), Max: t.whole("max")}
	if _, isFlag := t.get("default").(bool); isFlag {
		p.Max = 1
	}
	for _, item := range t.list("choices") {
		choice := t.value("choices", item)
		if choice.Kind == task.IntKind && p.Default.Kind == task.FloatKind {
			choice = task.Float(float64(choice.Int))
		}
		if choice.Kind != p.Default.Kind {
			t.fail("choices", "the choice %v is not of the same type as the default, %v", choice, p.Default)
		}
		p.Choices = append(p.Choices, choice)
	}
	bounded := t.has("min") || t.has("max")
	switch {
	case bounded && (p.Default.Kind != task.IntKind || t.has("min") != t.has("max") || p.Min >= p.Max):
		t.fail("min", `min and max come together, with min the less, and bound only whole numbers; for other limits give the task a condition, as in require = "%s > 0"`, p.Name)
	case bounded && (p.Default.Int < p.Min || p.Default.Int > p.Max), len(p.Choices) > 0 && !slices.Contains(p.Choices, p.Default):
		t.check("default", &task.ParamError{Param: p, Value: p.Default})
	}
	return p
}

// value converts the value of a parameter. As in scripts, true and false are 1 and 0.
func (t *table) value(key string, v any) task.Value {
	switch v := v.(type) {
	case nil:
		t.fail(key, "%s is missing", key)
	case bool:
		if v {
			return task.Int(1)
		}
		return task.Int(0)
	case int64:
		return task.Int(int(v))
	case float64:
		if v-v == 0 { // it is finite
			return task.Float(v)
		}
	}
	return task.Text(as[string](t, key, v, "a finite number or a string"))
}

// addVariant reads a [[variant]].
func (l *loader) addVariant(t *table) {
	name := t.name("task")
	old := l.tasks[name]
	if old == nil {
		t.fail("task", "no task is named %q; accelnode kernels lists them", name)
		old = &task.Task{}
	}
	def := l.own(*old)
	c := l.readCode(t, def, cmp.Or(t.text("name"), l.name())+"-")
	c.when = t.exprs("when", def)
	switch {
	case def.Shift:
		t.fail("task", "%s only renumbers its stream, so it runs no kernel", name)
	case c.native != nil && def.Reference == nil:
		t.fail("task", "%s comes from a pack, whose own C code defines it; only an OpenCL variant or a core can be added", name)
	}
	l.readExamples(t, def, c.tolerance)
	l.added = append(l.added, addition{def, c.variants()})
}
