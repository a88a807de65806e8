package store

import "io"

// relayBuffer is the bytes that a relay moves at a time, and leastBuffer those for a small file.
const relayBuffer, leastBuffer = TransferSize / 2, 32 << 10

// relay copies all of src to dst, reading the next piece while it writes the last,
// in pieces of a size. It returns the error of each side, and uses neither afterwards.
func relay(dst io.Writer, src io.Reader, size int) (reading, writing error) {
	written := make(chan error, 1)
	written <- nil
	for buf, spare := make([]byte, size), []byte(nil); ; buf, spare = spare, buf {
		if buf == nil {
			buf = make([]byte, size)
		}
		n := 0
		for n < size && reading == nil {
			got, err := src.Read(buf[n:])
			n, reading = n+got, err
		}
		if writing = <-written; writing != nil || reading != nil && reading != io.EOF { // a wrapped EOF is a failure
			return reading, writing
		}
		if reading != nil {
			if n > 0 {
				_, writing = dst.Write(buf[:n])
			}
			return nil, writing
		}
		go func(piece []byte) {
			_, err := dst.Write(piece)
			written <- err
		}(buf)
	}
}
