package board

import (
	"io"
	"sync"
	"time"
)

// A Stream is a Link over a blocking byte stream, such as a pipe or a socket.
type Stream struct {
	conn    io.ReadWriteCloser
	traits  Traits
	running sync.WaitGroup

	// The caller's side.
	expected Segments
	timer    *time.Timer

	mu      sync.Mutex
	changed sync.Cond // for the two goroutines
	out, in []byte
	pushed  bool // out may be written
	err     error
	arrival chan struct{} // has a token after in or err has changed
}

// streamBuffer bounds what is read ahead of the expected bytes.
const streamBuffer = 256 << 10

// NewStream starts a goroutine for each direction of conn. Close ends them.
func NewStream(conn io.ReadWriteCloser, traits Traits) *Stream {
	s := &Stream{conn: conn, traits: traits, timer: time.NewTimer(0), arrival: make(chan struct{}, 1)}
	s.changed.L = &s.mu
	s.running.Go(func() { s.end(s.write()) })
	s.running.Go(func() { s.end(s.read()) })
	return s
}

// Traits returns those that NewStream was given.
func (s *Stream) Traits() Traits { return s.traits }

// Send copies the bytes, and holds them until the next Wait.
func (s *Stream) Send(segments [][]byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, segment := range segments {
		s.out = append(s.out, segment...)
	}
	return s.err
}

// Expect implements Link.
func (s *Stream) Expect(segments [][]byte) error {
	s.expected.Push(segments)
	return nil
}

// Wait implements Link.
func (s *Stream) Wait(timeout time.Duration) (int, error) {
	s.timer.Reset(timeout)
	for {
		if n, err := s.exchange(); n > 0 || err != nil {
			return n, err
		}
		select {
		case <-s.arrival:
		case <-s.timer.C:
			return s.exchange()
		}
	}
}

// exchange releases what is to be sent, and stores what has come.
func (s *Stream) exchange() (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored := s.expected.Fill(s.in)
	if s.pushed = len(s.out) > 0; s.pushed || len(s.in) >= streamBuffer {
		s.changed.Broadcast()
	}
	if s.in = s.in[:copy(s.in, s.in[stored:])]; stored > 0 {
		return stored, nil
	}
	return 0, s.err
}

// Reset implements Link.
func (s *Stream) Reset() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected.Clear()
	s.out, s.in, s.pushed = s.out[:0], s.in[:0], false
	s.changed.Broadcast()
	return s.err
}

// Close closes the byte stream, which must end its blocked reads and writes.
func (s *Stream) Close() error {
	s.end(io.ErrClosedPipe)
	err := s.conn.Close()
	s.running.Wait()
	return err
}

func (s *Stream) end(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = err
	}
	s.changed.Broadcast()
	s.notify()
}

func (s *Stream) notify() {
	select {
	case s.arrival <- struct{}{}:
	default:
	}
}

func (s *Stream) write() error {
	var buffer []byte
	for {
		s.mu.Lock()
		for !s.pushed && s.err == nil {
			s.changed.Wait()
		}
		buffer, s.out, s.pushed = s.out, buffer[:0], false
		err := s.err
		s.mu.Unlock()
		if err == nil {
			_, err = s.conn.Write(buffer)
		}
		if err != nil {
			return err
		}
	}
}

func (s *Stream) read() error {
	buffer := make([]byte, 32<<10)
	for {
		n, err := s.conn.Read(buffer)
		s.mu.Lock()
		s.in = append(s.in, buffer[:n]...)
		s.notify()
		for len(s.in) >= streamBuffer && s.err == nil {
			s.changed.Wait()
		}
		if err == nil {
			err = s.err
		}
		s.mu.Unlock()
		if err != nil {
			return err
		}
	}
}
