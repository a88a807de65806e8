package ffmpeg

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"
)

// A log is ffmpeg's standard error. It is a file in memory, so ffmpeg never
// blocks on it, and once a frame has arrived, all that was said of it is there.
type log struct {
	file   *os.File
	offset int64
	buf    []byte

	fault   string // the first error
	picture string // the size and pixel format of the first frame
	changed string // the first that differs from it
}

func newLog() (*log, error) {
	fd, err := unix.MemfdCreate("ffmpeg-log", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("make ffmpeg's log: %w", err)
	}
	return &log{file: os.NewFile(uintptr(fd), "ffmpeg's log"), buf: make([]byte, 16<<10)}, nil
}

// read takes in the lines that are new, and frees their memory.
func (l *log) read() error {
	for {
		n, err := l.file.ReadAt(l.buf, l.offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if whole := bytes.LastIndexByte(l.buf[:n], '\n') + 1; whole > 0 || n < len(l.buf) {
			n = whole
		}
		if n == 0 {
			return nil
		}
		for line := range strings.Lines(string(l.buf[:n])) {
			l.take(line)
		}
		l.offset += int64(n)
		if err := unix.Fallocate(int(l.file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, l.offset); err != nil {
			return fmt.Errorf("trim ffmpeg's log: %w", err)
		}
	}
}

// take reads a line such as "[h264 @ 0x5581] [error] no frame".
func (l *log) take(line string) {
	level, text := "@", line
	for strings.Contains(level, "@") && strings.HasPrefix(text, "[") {
		level, text, _ = strings.Cut(text[1:], "] ")
	}
	corrupt := level == "warning" && strings.Contains(strings.ToLower(text), "corrupt")
	if l.fault == "" && (corrupt || level == "error" || level == "fatal" || level == "panic") {
		text = strings.ReplaceAll(strings.ReplaceAll(text, sharedFile+": ", ""), sharedFile, "the file")
		l.fault = strings.TrimRight(strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "), ". ")
	}
	// The source of the filter graph describes the frames whenever it is set up.
	var w, h int
	var pixels string
	if level != "verbose" || !strings.Contains(line, " input from stream ") {
		return
	}
	if _, err := fmt.Sscanf(text, "w:%d h:%d pixfmt:%s", &w, &h, &pixels); err == nil {
		switch picture := fmt.Sprintf("%dx%d %s", w, h, pixels); {
		case l.picture == "":
			l.picture = picture
		case l.changed == "" && picture != l.picture:
			l.changed = picture
		}
	}
}
