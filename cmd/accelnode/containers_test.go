//go:build !race

package main

// These tests take containers through jobs, and have ffprobe judge the results.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

// newStudio returns a folder for a test that starts ffmpeg many times.
func newStudio(t *testing.T) folder {
	if testing.Short() {
		t.Skip("it starts ffmpeg many times")
	}
	t.Parallel()
	return newFolder(t)
}

// peer runs ffmpeg or ffprobe. Its arguments are separated by spaces, and ␣ stands for a space within one.
func (f folder) peer(program, format string, args ...any) []byte {
	f.t.Helper()
	words := strings.Fields("-v error " + fmt.Sprintf(format, args...))
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "␣", " ")
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(f.t.Context(), program, words...)
	cmd.Dir, cmd.Stderr = f.dir, &stderr
	out, err := cmd.Output()
	if err != nil || stderr.Len() > 0 {
		f.t.Fatalf("%s %s: %v\n%s", program, words, err, &stderr)
	}
	return out
}

// says checks that the process ends well, and has said each phrase.
func (p *process) says(phrases ...string) {
	p.folder.t.Helper()
	p.wait(0)
	for _, phrase := range phrases {
		if !strings.Contains(p.stderr.String(), phrase) {
			p.folder.t.Errorf("%s: %q does not say %q", p.Args[1:], &p.stderr, phrase)
		}
	}
}

// A movie is what ffprobe says of a file.
type movie struct {
	Streams, Chapters []map[string]json.RawMessage
	Packets           []struct {
		Stream   int    `json:"stream_index"`
		Time     string `json:"pts_time"`
		Duration string `json:"duration_time"`
		Hash     string `json:"data_hash"`
	}
}

func (f folder) probe(name string) (m movie) {
	f.t.Helper()
	f.check(json.Unmarshal(f.peer("ffprobe", "-of json -show_streams -show_chapters -show_packets -show_data_hash md5 %s", name), &m))
	return m
}

// describe lists some entries of each stream or chapter, with no spaces.
func describe(items []map[string]json.RawMessage, keys ...string) string {
	var text []byte
	for _, item := range items {
		for _, key := range keys {
			text = append(append(text, item[key]...), ',')
		}
	}
	return strings.ReplaceAll(strings.Join(strings.Fields(string(text)), ""), `"`, "")
}

// times returns when each packet of a stream is shown, in order, and by its contents.
func (m movie) times(stream int) (sorted []float64, byHash map[string]float64) {
	byHash = map[string]float64{}
	for _, p := range m.Packets {
		if t, _ := strconv.ParseFloat(p.Time, 64); p.Stream == stream {
			sorted, byHash[p.Hash] = append(sorted, t), t
		}
	}
	slices.Sort(sorted)
	return sorted, byHash
}

// inStep checks that the frames of a movie are at the given times, by the sound of
// stream 1, which is a copy from source. It returns how many packets of that there are.
func (f folder) inStep(name string, source movie, want []float64) int {
	f.t.Helper()
	m := f.probe(name)
	frames, _ := m.times(0)
	_, sound := m.times(1)
	_, original := source.times(1)
	if len(frames) != len(want) || len(sound) == 0 {
		f.t.Fatalf("%s has %d frames and %d packets of sound, want %d frames", name, len(frames), len(sound), len(want))
	}
	for hash, at := range sound {
		for n := range frames {
			if was, ok := original[hash]; !ok || math.Abs(frames[n]-at-(want[n]-was)) > 0.0021 {
				f.t.Fatalf("%s: frame %d is at %g and sound at %g, which were at %g and %g", name, n, frames[n], at, want[n], was)
			}
		}
	}
	return len(sound)
}

const (
	card  = "-f lavfi -i testsrc2=s=96x64:r=25:d=4"
	noise = "-f lavfi -i anoisesrc=d=4:seed=1:r=16000"
	// uneven keeps the first second whole, and then every third frame.
	uneven = `select=lt(n\,25)+not(mod(n\,3)) -fps_mode passthrough`
)

// film makes in.mp4, with uneven frames, two tracks of sound, subtitles and chapters.
func (f folder) film() movie {
	f.write("meta.txt", []byte(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=1200\ntitle=One\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=1200\nEND=4000\ntitle=Two\n"))
	f.write("s.srt", []byte("1\n00:00:00,200 --> 00:00:00,600\nfirst\n\n2\n00:00:02,000 --> 00:00:02,200\nsecond\n"))
	f.peer("ffmpeg", card+" "+noise+" -i s.srt -i meta.txt -map 0 -map 1 -map 1 -map 2 -map_chapters 3 -c:s mov_text -g 8 -vf setsar=4/3,"+
		"setparams=color_primaries=bt709:color_trc=bt709:colorspace=bt709,"+uneven+" -metadata:s:a:1 language=fra -metadata:s:v language=deu in.mp4")
	return f.probe("in.mp4")
}

func TestAContainerKeepsAllButItsPictures(t *testing.T) {
	f := newStudio(t)
	in := f.film()
	frames, _ := in.times(0)
	picture := []string{"width", "height", "pix_fmt", "sample_aspect_ratio", "color_space", "color_transfer", "color_primaries"}
	for _, c := range []struct{ name, codecs, says string }{
		{"out.mp4", "h264,aac,aac,mov_text,", "H.264 at CRF 14 (visually lossless), with 2 audio tracks, 1 subtitle track and chapters"},
		{"out.mov", "h264,aac,aac,mov_text,", "H.264"},
		{"out.mkv", "ffv1,aac,aac,ass,", "subtitle track 3 (mov_text) is converted to ass"},
		{"out.webm", "vp9,opus,opus,webvtt,", "audio track 2 (aac fra) is converted to opus"},
	} {
		f.command("run denoise in.mp4 -o %s --on cpu --radius 1", c.name).says(c.says)
		out := f.probe(c.name)
		for _, pair := range [][2]string{
			{describe(out.Streams[:4], "codec_name"), c.codecs},
			{describe(out.Streams[:1], picture...), describe(in.Streams[:1], picture...)},
			{describe(out.Chapters, "start_time", "end_time", "tags"), describe(in.Chapters, "start_time", "end_time", "tags")},
		} {
			if pair[0] != pair[1] {
				t.Errorf("%s has %s, want %s", c.name, pair[0], pair[1])
			}
		}
		if !strings.Contains(describe(out.Streams[2:3], "tags"), "fra") || c.name != "out.mov" && !strings.Contains(describe(out.Streams[:1], "tags"), "deu") {
			t.Errorf("%s has lost a language: %s", c.name, describe(out.Streams, "tags"))
		}
		if _, sound := in.times(1); c.name != "out.webm" && f.inStep(c.name, in, frames) != len(sound) {
			t.Errorf("%s has lost some of its sound", c.name)
		}
	}
	f.command("run motion in.mp4 -o split=split.mp4 -o vectors=mv.npy --on cpu").says("2 audio tracks")
	f.inStep("split.mp4", in, frames)
	f.command("run convert in.mp4 -o out.y4m").says("variable timestamps are not kept")
	f.command("run convert in.mp4 -o out.ts").says("subtitle track 3 (mov_text) is not kept", "chapters are not kept")
	f.write("fast.star", []byte("def main(video):\n    return {\"out\": video.with_tags([\"F50:1\"])}\n"))
	f.command("run fast.star in.mp4 -o fast.mp4").says("another speed")
}

func TestFramesOfAContainerAreThoseOfTheWhole(t *testing.T) {
	f := newStudio(t)
	in := f.film()
	frames, _ := in.times(0)
	f.peer("ffmpeg", card+" -pix_fmt yuv420p10le -x264-params keyint=10:open-gop=1:scenecut=0 open.mkv")
	f.peer("ffmpeg", "-ss 0.5 -i in.mp4 -map 0:v -c copy edited.mp4")
	f.serve(`devices = ["cpu"]`)
	for _, c := range []struct {
		line string
		from int
	}{{"denoise open.mkv --node st", 61}, {"denoise edited.mp4", 25}, {"interpolate in.mp4 --fps 50", 131}} {
		run := func(frames string) []byte {
			p := f.command("run %s --on cpu -o - --frames %s", c.line, frames)
			p.wait(0)
			return p.stdout.Bytes()
		}
		header, body, _ := bytes.Cut(run("0:"), []byte("\n"))
		want := bytes.Join(bytes.Split(body, []byte("FRAME\n"))[c.from+1:c.from+6], []byte("FRAME\n"))
		f.same(c.line, run(fmt.Sprintf("%d:%d", c.from, c.from+5)), slices.Concat(header, []byte("\nFRAME\n"), want))
	}

	// Frames 30 to 40 are at 1.68 to 2.88 s. A decoder that started at the start would meet the damage.
	data := f.read("in.mp4")
	var packets struct{ Packets []struct{ Pos string } }
	f.check(json.Unmarshal(f.peer("ffprobe", "-of json -select_streams v -show_entries packet=pos in.mp4"), &packets))
	at, _ := strconv.Atoi(packets.Packets[14].Pos)
	copy(data[at:], "\x7f\xff\xff\xff")
	f.write("damaged.mp4", data)
	f.command("run denoise damaged.mp4 -o whole.y4m --on cpu").wait(1)
	f.command("run denoise damaged.mp4 -o saved.mp4 --salvage --on cpu").says("kept the frames that decode", "2 audio tracks")
	for _, name := range []string{"cut.mp4", "cut.mkv"} {
		f.command("run denoise damaged.mp4 -o %s --frames 30:40 --on cpu", name).wait(0)
		const packet = 1024.0 / 16000
		if sound := float64(f.inStep(name, in, frames[30:40])) * packet; math.Abs(sound-(frames[40]-frames[30])) > 0.1+2*packet {
			t.Errorf("%s has %g s of sound", name, sound)
		}
		out := f.probe(name)
		if subtitles, _ := out.times(3); math.Abs(slices.Max(subtitles)-(2-frames[30])) > 0.002 || len(out.Chapters) != 1 {
			t.Errorf("%s has subtitles at %v, and chapters %s", name, subtitles, describe(out.Chapters, "start_time", "end_time"))
		}
	}
}

func TestInterpolateFollowsTimestamps(t *testing.T) {
	f := newStudio(t)
	// A bar moves at 50 pixels a second, however the frames are spaced.
	f.peer("ffmpeg", `-f lavfi -i color=s=256x64:r=25:d=4,format=gray,geq=lum=200*exp(-pow((X-24-50*T)/8\,2))+20 `+noise+" -c:a aac -c:v ffv1 -vf "+uneven+" in.mkv")
	in := f.probe("in.mkv")
	old, _ := in.times(0)
	var halves, steady []float64
	for n, at := range old {
		halves = append(halves, at, (at+append(old, old[0]+4)[n+1])/2)
	}
	for n := range 240 {
		steady = append(steady, old[0]+float64(n)/60)
	}
	f.serve(`devices = ["cpu"]`)
	f.served("store put clip in.mkv").succeeds()
	for line, want := range map[string][]float64{"in.mkv --factor 2": halves, "in.mkv --fps 60": steady, "store:clip --node st --fps 60": steady} {
		f.command("run interpolate %s -o out.mkv --on cpu", line).says("1 audio track")
		// The last frame of the input lasts until its sound ends.
		got, _ := f.probe("out.mkv").times(0)
		if n := len(got); n < len(want) || n > len(want)+5 {
			t.Fatalf("%s: got %d frames, want %d", line, n, len(want))
		}
		want = want[:len(want)-2]
		samples := f.peer("ffmpeg", "-i out.mkv -fps_mode passthrough -enc_time_base 1:1000 -f rawvideo -")
		for n, at := range want {
			row := samples[(n*64+32)*256:][:256]
			if x := float64(slices.Index(row, slices.Max(row))); math.Abs(x-24-50*(at-old[0])) > 1.5 || math.Abs(got[n]-got[0]-(at-old[0])) > 0.0011 {
				t.Fatalf("%s: frame %d is at %g s with the bar at %g, want %g s", line, n, got[n], x, at)
			}
		}
		for _, at := range got[len(want):] {
			want = append(slices.Clip(want), old[0]+at-got[0])
		}
		f.inStep("out.mkv", in, want)
	}
	f.served("run interpolate store:clip -o store:out").says("variable timestamps are not kept")
}

func TestRotationAndHDRAreKept(t *testing.T) {
	f := newStudio(t)
	f.peer("ffmpeg", card+" -frames:v 4 -pix_fmt yuv420p10le -vf setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc "+
		"-c:v libx265 -preset ultrafast -x265-params log-level=none:master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1):max-cll=1000,400 flat.mp4")
	const upright, identity = "-f rawvideo -", "\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00"
	const hdr = "red_x,white_point_y,min_luminance,max_luminance,max_content,max_average"
	const look = "-of json -read_intervals %%+#1 -select_streams v -show_entries stream=width,height,pix_fmt,color_space,color_transfer,color_primaries" +
		":stream_side_data=displaymatrix," + hdr + ":frame_side_data=" + hdr + " %s"
	facts := func(name string) []string {
		lines := strings.Fields(strings.NewReplacer(" ", "", ",\n", "\n").Replace(string(f.peer("ffprobe", look, name))))
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.ContainsAny(line, "{}[]") })
		return slices.Compact(slices.Sorted(slices.Values(lines)))
	}
	const zero, plus, minus = "\x00\x00\x00\x00", "\x00\x01\x00\x00", "\xff\xff\x00\x00"
	for _, matrix := range []string{zero + plus + zero + minus + zero, zero + plus + zero + plus + zero} {
		data := f.read("flat.mp4")
		copy(data[bytes.LastIndex(data, []byte(identity)):], matrix)
		f.write("in.mp4", data)
		p := f.command("run convert in.mp4 -o out.mp4 --ffmpeg-output")
		p.Args = append(p.Args, "-qp 0 -metadata 'title=two words'")
		p.says("H.264 with -qp 0")
		f.same("the turned picture", f.peer("ffmpeg", "-i out.mp4 "+upright), f.peer("ffmpeg", "-i in.mp4 "+upright))
		if got, want := facts("out.mp4"), facts("in.mp4"); !slices.Equal(got, want) || len(want) < 13 {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	f.command("run convert in.mp4 -o out.mkv").says("rotation is applied to the picture")
	f.same("the upright picture", f.peer("ffmpeg", "-i out.mkv "+upright), f.peer("ffmpeg", "-i in.mp4 "+upright))
	if side := describe(f.probe("out.mkv").Streams, "side_data_list"); !strings.Contains(side, "max_content:1000") || !strings.Contains(side, "max_luminance") {
		t.Errorf("Matroska has the side data %s", side)
	}
}

func TestInterlacingIsRecognised(t *testing.T) {
	f := newStudio(t)
	for name, codec := range map[string]string{"in.mp4": "libx264 -flags +ildct+ilme", "in.mkv": "ffv1 -field_order bb", "in.mov": "prores_ks -flags +ildct"} {
		f.peer("ffmpeg", card+" -frames:v 4 -vf setfield=bff -c:v %s %s", codec, name)
		f.command("run interpolate %s -o out.mp4", name).fails(1, "interlaced", "bwdif")
		f.command("run denoise %s -o out-%[1]s --on cpu", name).wait(0)
		if flags := f.peer("ffprobe", "-of default=nw=1 -show_entries frame=interlaced_frame,top_field_first out-%s", name); !bytes.HasPrefix(flags, []byte("interlaced_frame=1\ntop_field_first=0")) {
			t.Errorf("out-%s has %s", name, flags)
		}
	}
	f.write("mixed.264", slices.Concat(f.peer("ffmpeg", card+" -frames:v 40 -f h264 -"), f.peer("ffmpeg", "-i in.mp4 -c copy -f h264 -")))
	f.command("run denoise mixed.264 -o out.y4m --on cpu").fails(1, "interlaced frames")
	f.command("run convert mixed.264 -o out.y4m").succeeds()
}

func TestBadSettingsAreRefused(t *testing.T) {
	f := newStudio(t)
	for settings, want := range map[string]string{"libx265": "follows no option", "-crf 20 other.mp4": "follows no option", "-f avi": "extension", "-crf '2": "quote"} {
		p := f.command("run convert -o out.mp4 --ffmpeg-output")
		p.Args = append(p.Args, settings)
		p.fails(2, want)
	}
	f.command("run convert -o out.y4m --ffmpeg-output=-an").fails(2, "needs an output that ffmpeg writes")
	f.command("run convert -o out.mp4 --frames 0:2 --ffmpeg-output=-nonsense").fails(1, "ffmpeg cannot write it")
	f.holds()
}

func TestMetadataStaysText(t *testing.T) {
	f := newStudio(t)
	const title = `-y␣$(id);a=b,'c':[d]%s␣w:2␣h:2␣pixfmt:gray␣tb:1/1␣i:T␣iskey:1`
	f.peer("ffmpeg", "%s %s -t 0.2 -c:v ffv1 -c:a flac -metadata:s:v title=%s -metadata title=%[3]s file:concat:-y|a,b.mkv", card, noise, title)
	f.command("run denoise concat:-y|a,b.mkv -o ./-f%%d;pipe:1.mkv --on cpu").wait(0)
	if tags := describe(f.probe("./-f%d;pipe:1.mkv").Streams[:1], "tags"); !strings.Contains(tags, strings.ReplaceAll(title, "␣", "")) {
		t.Errorf("the video has the tags %s", tags)
	}
	f.holds("concat:-y|a,b.mkv", "-f%d;pipe:1.mkv")
}

func TestANodeOpensNothingThatAStoredFileNames(t *testing.T) {
	f := newStudio(t)
	f.peer("ffmpeg", card+" -frames:v 5 secret.ts -frames:v 5 secret.mov")
	watch, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	f.check(err)
	defer func() { f.check(unix.Close(watch)) }()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.check(err)
	defer listener.Close()
	var called atomic.Bool
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			called.Store(true)
			_ = c.Close()
		}
	}()
	url := fmt.Sprintf("http://%s/a.ts", listener.Addr())
	playlist := func(target string) []byte {
		return []byte("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n" + target + "\n#EXT-X-ENDLIST\n")
	}
	files := map[string][]byte{
		"file.m3u8": playlist(f.path("secret.ts")), "url.mp4": playlist(url), "list.mkv": []byte("ffconcat version 1.0\nfile secret.ts\n"),
		"dash.mpd": []byte(`<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static"><Period><AdaptationSet mimeType="video/mp4">` +
			`<Representation id="0" bandwidth="1"><BaseURL>` + url + `</BaseURL></Representation></AdaptationSet></Period></MPD>`),
		"reference.mov": referenceMovie(f.read("secret.mov"), f.path("secret.mov")),
	}
	for _, name := range []string{"secret.ts", "secret.mov"} {
		_, err = unix.InotifyAddWatch(watch, f.path(name), unix.IN_OPEN)
		f.check(err)
	}
	opened := func() bool {
		n, _ := unix.Read(watch, make([]byte, 4096))
		return n > 0
	}
	f.serve(`devices = ["cpu"]`)
	for name, data := range files {
		f.write(name, data)
		f.served("store put x %s", name).succeeds()
		f.served("run convert store:x -o store:y").wait(1)
		if opened() || called.Load() {
			t.Errorf("the node followed %s", name)
		}
	}
	// The traps are real: an ffprobe that is allowed to springs them.
	for _, line := range []string{"file.m3u8", "list.mkv", "-enable_drefs 1 -use_absolute_path 1 reference.mov"} {
		if f.peer("ffprobe", "%s", line); !opened() {
			t.Errorf("ffprobe %s opens no other file", line)
		}
	}
}

// referenceMovie returns the header of a QuickTime file of one track, whose samples are in the file at path.
func referenceMovie(whole []byte, path string) []byte {
	size := func(n, bytes int) []byte {
		return []byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}[4-bytes:]
	}
	path += "\x00"[:len(path)%2]
	const fixed = 4 + 150 // the flags, and the fixed part of an alias record
	alias := slices.Concat([]byte("alis"), make([]byte, fixed), size(2, 2), size(len(path), 2), []byte(path), []byte{0xff, 0xff, 0, 0})
	moov := slices.Clone(whole[bytes.LastIndex(whole, []byte("moov"))-4:])
	entry := bytes.Index(moov, []byte("dref")) + 12
	const selfReference = 12
	for _, box := range []string{"moov", "trak", "mdia", "minf", "dinf", "dref"} {
		at := bytes.Index(moov, []byte(box)) - 4
		copy(moov[at:], size(int(moov[at+2])<<8+int(moov[at+3])+4+len(alias)-selfReference, 4))
	}
	return slices.Concat(moov[:entry], size(4+len(alias), 4), alias, moov[entry+selfReference:])
}

func TestSoundLiesBesideItsPictures(t *testing.T) {
	f := newStudio(t)
	f.write("s.srt", []byte("1\n00:00:01,000 --> 00:00:02,000\nfirst\n\n2\n00:00:50,000 --> 00:00:51,000\nsecond\n"))
	f.peer("ffmpeg", "-f lavfi -i color=s=16x16:r=5:d=60 -f lavfi -i sine=d=60:r=8000 -i s.srt -c:v ffv1 -c:a flac in.mkv")
	f.command("run convert in.mkv -o out.mkv").says("1 subtitle track")
	var latest [3]float64
	for _, p := range f.probe("out.mkv").Packets {
		if latest[p.Stream], _ = strconv.ParseFloat(p.Time, 64); p.Stream > 0 && math.Abs(latest[p.Stream]-latest[0]) > 10 {
			t.Fatalf("stream %d at %s s is stored beside the picture at %g s", p.Stream, p.Time, latest[0])
		}
	}
}
