package ffmpeg

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/accelnode/accelnode/host/media/internal/video"
)

// FuzzProbe checks that whatever a file makes ffprobe say, time goes forward and seeks have a key frame.
func FuzzProbe(f *testing.F) {
	f.Add(`{"streams":[{"time_base":"1/1000","side_data_list":[{"displaymatrix":"0: 0 1 0 1: -1 0 0 2: 0 0 1"}]}],` +
		`"packets":[{"pts":0,"flags":"K_"},{"pts":120,"flags":"__"},{"pts":40,"flags":"__"},{"pts":40,"flags":"_D"}]}`)
	f.Add(`{"streams":[{"time_base":"1/25","duration":"0/0"}],"packets":[{"dts":3},{"dts":3},{"dts":1}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var p probe
		if json.Unmarshal([]byte(text), &p) != nil || len(p.Streams) == 0 || p.video().Tick <= 0 {
			return
		}
		if m, ok := p.video().matrix(); ok && len(m.undo()) > 3 {
			t.Errorf("%v is undone by %v", m, m.undo())
		}
		if c := newClock(&p, video.Format{}).with(timestamps(p.Packets, true), true); !slices.IsSorted(c.times) || c.rate.Sign() <= 0 {
			t.Errorf("the times are %v, at a rate of %v", c.times, c.rate)
		}
		if x := newIndex(p.Packets, true); x != nil && x.keys[0] > x.stamps[0] {
			t.Errorf("no key frame among %v starts %v", x.keys, x.stamps)
		}
	})
}

// FuzzSettings checks that no word of the settings can be taken for a file.
func FuzzSettings(f *testing.F) {
	f.Add(`-c:v libx265 -vf "scale=2:2" -an -qp -1 -metadata 'title=a b'`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := ParseSettings(text)
		for i, word := range s.args {
			if err == nil && !isOption.MatchString(word) && (i == 0 || !isOption.MatchString(s.args[i-1])) {
				t.Errorf("%q stands alone in %q", word, s.args)
			}
		}
	})
}
