package ffmpeg

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"
)

// A log is what ffmpeg says. It goes to files in memory, so ffmpeg never blocks
// on it, and once a frame has arrived, all that was said of it is there.
type log struct {
	// The verbose report is kept apart from standard error, since an error that
	// one thread logs in the middle of another's line loses its level.
	warnings, report tail
	stamps           tail // what stampFilter prints

	harmless func(text string) bool // if set, picks errors to pass over

	fault   string // the first error
	picture string // the size and pixel format of the first frame
	changed string // the first that differs from it

	interlaced int     // frames that are flagged so
	times      []int64 // the timestamp of each frame, until it is taken
}

func newLog() (*log, error) {
	l := new(log)
	for _, t := range []*tail{&l.warnings, &l.report, &l.stamps} {
		fd, err := unix.MemfdCreate("ffmpeg-log", unix.MFD_CLOEXEC)
		if err != nil {
			l.close()
			return nil, fmt.Errorf("make ffmpeg's log: %w", err)
		}
		t.file = os.NewFile(uintptr(fd), "ffmpeg's log")
	}
	return l, nil
}

func (l *log) close() {
	_, _, _ = l.warnings.file.Close(), l.report.file.Close(), l.stamps.file.Close()
}

// read takes in the lines that are new.
func (l *log) read() error {
	return errors.Join(l.warnings.read(l.takeWarning), l.report.read(l.takeReport), l.stamps.read(l.takeStamp))
}

// stampFilter prints the timestamp of each frame. For one that is interlaced, it logs
// interlacedMark, since an expression can log only a number.
const (
	stampFilter = "metadata=add:accelnode:1,metadata=print:accelnode:direct=1:file='pipe\\:4'," +
		"select='if(eq(interlace_type,PROGRESSIVE),1,print(" + interlacedMark + "))'"
	interlacedMark = "1357911.000000"
)

// takeStamp reads a line such as "frame:2 pts:1024 pts_time:0.08".
func (l *log) takeStamp(line string) {
	if fields := strings.Fields(line); len(fields) > 1 && strings.HasPrefix(line, "frame:") {
		pts, _ := strconv.ParseInt(strings.TrimPrefix(fields[1], "pts:"), 10, 64)
		l.times = append(l.times, pts) // the clock mends one that is missing
	}
}

// takeWarning reads a line such as "[h264 @ 0x5581] [error] no frame".
func (l *log) takeWarning(line string) {
	level, text := "@", line
	for strings.Contains(level, "@") && strings.HasPrefix(text, "[") {
		level, text, _ = strings.Cut(text[1:], "] ")
	}
	corrupt := level == "warning" && strings.Contains(strings.ToLower(text), "corrupt")
	harmless := l.harmless != nil && l.harmless(text)
	if strings.HasPrefix(text, "Unrecognized option 'fps_mode'") {
		text = "this ffmpeg is older than version 5.1; install a newer one, or use Y4M"
	}
	if l.fault == "" && !harmless && (corrupt || level == "error" || level == "fatal" || level == "panic") {
		text = strings.NewReplacer(sharedFile+": ", "", sharedFile, "the file").Replace(text)
		l.fault = strings.TrimRight(strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "), ". ")
	}
}

// takeReport looks for the line in which the source of the filter graph describes
// the frames. There is one whenever the graph is set up.
func (l *log) takeReport(line string) {
	if strings.HasPrefix(strings.TrimPrefix(line, "[info] "), " ") {
		return // the file's metadata is indented, and may say anything
	}
	if strings.HasSuffix(line, interlacedMark+"\n") {
		l.interlaced++
	}
	if !strings.Contains(line, " pixfmt:") {
		return
	}
	var w, h int
	var pixels string
	text := line[max(strings.LastIndex(line, "w:"), 0):]
	if _, err := fmt.Sscanf(text, "w:%d h:%d pixfmt:%s tb:", &w, &h, &pixels); err != nil {
		return
	}
	switch picture := fmt.Sprintf("%dx%d %s", w, h, pixels); {
	case l.picture == "":
		l.picture = picture
	case l.changed == "" && picture != l.picture:
		l.changed = picture
	}
}

// A tail follows a file that grows.
type tail struct {
	file   *os.File
	offset int64
	buf    [16 << 10]byte
}

// read visits the whole lines that are new, and frees their memory a buffer at a time.
func (t *tail) read(visit func(line string)) error {
	const size = int64(len(t.buf))
	for more := true; more; {
		n, err := unix.Pread(int(t.file.Fd()), t.buf[:], t.offset)
		if err != nil {
			return fmt.Errorf("read ffmpeg's log: %w", err)
		}
		more = n == len(t.buf)
		if whole := bytes.LastIndexByte(t.buf[:n], '\n') + 1; whole > 0 || !more {
			n = whole
		}
		for line := range strings.Lines(string(t.buf[:n])) {
			visit(line)
		}
		before := t.offset
		if t.offset += int64(n); t.offset/size == before/size {
			continue
		}
		if err := unix.Fallocate(int(t.file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, t.offset); err != nil {
			return fmt.Errorf("trim ffmpeg's log: %w", err)
		}
	}
	return nil
}
