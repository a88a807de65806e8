package script_test

import (
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/script"
)

func TestExamples(t *testing.T) {
	load := func(entry string) (*script.Job, error) {
		return script.Load(t.Context(), "job.star", strings.NewReader("examples = {"+entry+"}\ndef main(sound):\n    return sound\n"), nil)
	}
	job, err := load(`"sound": ("i16", [480, 2], ["rate=48000"])`)
	if err != nil {
		t.Fatal(err)
	}
	if l := job.Examples["sound"]; l.Members[0].Type.String() != "i16[x=2 y=480]" || len(l.Tags) != 1 {
		t.Errorf("got %v", l)
	}
	for _, entry := range []string{`"other": ("u8", [1])`, `"sound": 3`, `"sound": ("half", [1])`, `"sound": ("u8", [])`, `"sound": ("u8", [-1])`, `"sound": ("u8", [1], [2])`} {
		if _, err := load(entry); err == nil || !strings.Contains(err.Error(), "examples: ") {
			t.Errorf("%s: got %v", entry, err)
		}
	}
}
