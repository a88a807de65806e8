package node_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/rm/node"
)

const sampleConfig = `devices = ["cpu"]
memory = "2GiB"
stall = "3s"

[default]
jobs = 4

[users.ann]
weight = 3
load_code = true
`

func TestConfig(t *testing.T) {
	want := node.Config{
		Devices: []string{"cpu"}, Memory: 2 << 30, Stall: node.Time{Duration: 3 * time.Second},
		Default: node.User{Jobs: 4}, Users: map[string]node.User{"ann": {Weight: 3, LoadCode: new(true)}},
	}
	for _, text := range []string{
		sampleConfig, "\ufeff" + strings.ReplaceAll(sampleConfig, "\n", "\r\n\r\n"),
		strings.NewReplacer("memory", "Memory", "GiB", "gib", "3s", "3S").Replace(sampleConfig),
	} {
		if got := must(node.ReadConfig("node.toml", strings.NewReader(text)))(t); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v", text, got)
		}
	}
	for line, why := range map[string]string{
		"wieght = 2":            `node.toml:11: unknown key "users.ann.wieght"`,
		"[user.bob]":            `node.toml:11: unknown key "user.bob"`,
		`memory = "lots"`:       "node.toml:11: give a size",
		`jobs = "many"`:         "node.toml:11: ",
		"jobs = ":               "node.toml:11: ",
		"jobs = -1":             "[users.ann]: ",
		`devices = ["a/b"]`:     "cannot be a name",
		"[users.b]\nweight=nan": "must be positive",
	} {
		_, err := node.ReadConfig("node.toml", strings.NewReader(sampleConfig+line+"\n"))
		refused(t, err, "", why)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(sampleConfig)
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := node.ReadConfig("node.toml", strings.NewReader(text)); err == nil && (c.Memory < 0 || c.Stall.Duration < 0 || !(c.Default.Weight >= 0)) {
			t.Errorf("accepted %+v", c)
		}
	})
}
