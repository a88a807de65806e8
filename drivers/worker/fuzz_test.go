package worker

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"testing"

	"github.com/accelnode/accelnode/drivers"
)

// A message of any bytes decodes to no more than its size allows, and a batch survives being sent again.
func FuzzMessages(f *testing.F) {
	f.Add([]byte("\x02\x02\x04\x02\x00\x00\x00\x02\x10\x02\x00\x00\x02\x00\x08\x02\x08\x02\x00\x00\x02\x00\x08\x02\x02"))
	f.Add([]byte("\x08" + `{"Text":"wrong","Mismatch":{}}`))
	f.Add([]byte("\xfe\xff\xff\xff\xff\x0f"))
	f.Add([]byte("\x01"))
	f.Fuzz(func(t *testing.T, body []byte) {
		holding := func(message []byte) *conn {
			c := newConn(nil)
			c.reader = bufio.NewReader(bytes.NewReader(message))
			return c
		}
		resend := func(message []byte) []byte {
			ops, err := holding(message).receiveOps(nil)
			if err != nil || len(ops) > len(message) {
				t.Fatalf("%d bytes gave %d operations, and %v", len(message), len(ops), err)
			}
			r, w, _ := os.Pipe() // if it fails, so does the reading
			defer r.Close()
			go func() { _, _ = newConn(w).sendOps(ops), w.Close() }()
			sent, err := io.ReadAll(r)
			if err != nil {
				t.Fatal(err)
			}
			return sent
		}
		message := append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...)
		if once := resend(message); !bytes.Equal(resend(once), once) {
			t.Errorf("% x changes when it is sent again", once)
		}
		var b drivers.Batch
		if holding(message).receiveOutcome(&b) == nil && b.Err != nil && len(b.Err.Error()) > 3*len(body) {
			t.Errorf("the outcome is %v", b.Err)
		}
	})
}
