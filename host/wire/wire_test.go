package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/accelnode/accelnode/host/stream"
)

const (
	echo  Op[string, string] = "echo"
	stall                    = 10 * time.Second
)

// echoing sends back arguments and samples. With the argument "hold", it waits.
func echoing(ctx context.Context, r *Request) (json.RawMessage, error) {
	if string(r.Args) == `"hold"` {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	copy(r.Out, r.In)
	return r.Args, nil
}

// serving returns a node's end, a socket to it that has its greeting to give, and
// the function that waits for why it ended.
func serving(t *testing.T) (*Conn, net.Conn, func() error) {
	ours, theirs := net.Pipe()
	greeting := make(chan []byte)
	go func() {
		b := make([]byte, 100)
		n, _ := ours.Read(b)
		greeting <- b[:n]
	}()
	node, err := Accept(theirs, stall)
	if err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- node.Serve(echoing) }()
	wait := sync.OnceValue(func() error { return <-ended })
	t.Cleanup(func() {
		_ = ours.Close()
		_ = wait()
	})
	return node, replayed{ours, io.MultiReader(bytes.NewReader(<-greeting), ours)}, wait
}

type replayed struct {
	net.Conn
	from io.Reader
}

func (r replayed) Read(b []byte) (int, error) { return r.from.Read(b) }

func connected(t *testing.T) (node, client *Conn) {
	node, socket, _ := serving(t)
	client, err := Connect(t.Context(), socket)
	if err != nil {
		t.Fatal(err)
	}
	go client.Serve(echoing) //nolint:errcheck // it ends with the socket
	return node, client
}

func TestViewsWithGapsTravelPacked(t *testing.T) {
	node, client := connected(t)
	from := stream.NewView(stream.U16, stream.BoxOf(700, 300, 3))
	for i := range from.Data {
		from.Data[i] = byte(i % 253)
	}
	box := stream.Box{{Lo: 5, Hi: 690}, {Lo: 1, Hi: 300}, {Lo: 1, Hi: 3}}
	for _, c := range []*Conn{node, client} {
		got, want := stream.NewView(stream.U16, from.Box), stream.NewView(stream.U16, from.Box)
		stream.Copy(want.Sub(box), from)
		reply, err := echo.Call(t.Context(), c, "hello", Extras{Send: []stream.View{from.Sub(box)}, Receive: []stream.View{got.Sub(box)}})
		if err != nil || reply != "hello" || !bytes.Equal(got.Data, want.Data) {
			t.Errorf("got %q and %v, or other samples", reply, err)
		}
	}
}

func TestAClientWaitsForRoomAndGivingUpFreesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, client := connected(t)
		ctx, giveUp := context.WithCancel(t.Context())
		for range MaxCalls {
			go echo.Call(ctx, client, "hold", Extras{}) //nolint:errcheck // it is given up
		}
		synctest.Wait()
		time.AfterFunc(time.Minute, giveUp)
		start := time.Now()
		if _, err := echo.Call(t.Context(), client, "next", Extras{}); err != nil || time.Since(start) != time.Minute {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestOnlyASilentClientIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node, _ := connected(t)
		ctx, cancel := context.WithTimeout(t.Context(), 100*stall)
		defer cancel()
		if _, err := echo.Call(ctx, node, "hold", Extras{}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a client that is alive gave %v", err)
		}
		for _, reads := range []bool{true, false} {
			node, socket, _ := serving(t)
			if reads {
				go io.Copy(io.Discard, socket) //nolint:errcheck // it ends with the socket
			}
			start := time.Now()
			if _, err := echo.Call(t.Context(), node, "", Extras{}); !errors.Is(err, ErrLost) || time.Since(start) < stall || time.Since(start) > stall*3/2 {
				t.Errorf("a silent client gave %v after %v", err, time.Since(start))
			}
		}
	})
}

func frame(h header, text string) []byte {
	h.Text = max(h.Text, uint32(len(text)))
	b, _ := binary.Append(nil, binary.LittleEndian, h)
	return append(b, text...)
}

const hold = `{"op":"echo"}` + "\n" + `"hold"`

func hostile() map[string][]byte {
	var flood []byte
	for id := range uint64(MaxCalls + 1) {
		flood = append(flood, frame(header{Kind: callFrame, ID: id}, hold)...)
	}
	return map[string][]byte{
		"calls, or":        flood,
		"one number":       slices.Repeat(frame(header{Kind: callFrame}, hold), 2),
		"message of":       frame(header{Kind: callFrame, Text: 1 << 31}, ""),
		"bytes of samples": frame(header{Kind: callFrame, Send: 1, Receive: 1<<64 - 1}, hold),
		"shared memory":    frame(header{Kind: callFrame, Shared: 1}, hold),
		"was not made":     frame(header{Kind: replyFrame}, "{}"),
		"does not speak":   frame(header{Kind: 99}, ""),
	}
}

func TestBreakingALimitEndsTheConnection(t *testing.T) {
	for why, data := range hostile() {
		_, socket, ended := serving(t)
		_, _ = socket.Write(data) // the node may leave first
		if err := ended(); !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want %q", err, why)
		}
	}
}

func TestAnotherVersionIsNamed(t *testing.T) {
	ours, theirs := net.Pipe()
	go theirs.Write([]byte("accelnode 99 \n")) //nolint:errcheck // Connect reads it
	if _, err := Connect(t.Context(), ours); err == nil || !strings.Contains(err.Error(), "accelnode 99") {
		t.Errorf("got %v", err)
	}
}

func FuzzFrames(f *testing.F) {
	for _, data := range hostile() {
		f.Add(data)
	}
	f.Add(append(frame(header{Kind: callFrame, Send: 2, Receive: 3}, "{}\n1"), 1, 2))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, socket, ended := serving(t)
		_, _ = socket.Write(data) // the node may leave first
		if _ = socket.Close(); !errors.Is(ended(), ErrLost) {
			t.Errorf("it ended with %v", ended())
		}
	})
}

func FuzzUnpack(f *testing.F) {
	f.Add(24, 0, 3, 5, 9)
	f.Add(0, 0, 1<<32, 0, 1<<31)
	f.Add(2, -1<<63, 1<<63-1, 0, 1)
	f.Fuzz(func(t *testing.T, size, x0, x1, y0, y1 int) {
		data := make([]byte, uint16(size))
		views, err := Unpack(data, stream.Single(stream.Array(stream.U16, 1, 1)).Members, []stream.Box{{{Lo: x0, Hi: x1}, {Lo: y0, Hi: y1}}})
		if err == nil && (float64(x1-x0)*float64(y1-y0)*2 != float64(len(data)) || len(slices.Concat(slices.Collect(Runs(views...))...)) != len(data)) {
			t.Errorf("%v was accepted for %d bytes", views[0].Box, len(data))
		}
	})
}

func FuzzParseObject(f *testing.F) {
	for _, text := range []string{"store:clip", "Job:bob/*", "device:opencl:pocl:0", "*:*/*", "store:", "store:/a", "store:a/b/c", "clip", "task:\x1b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if o, err := ParseObject(text, "ann"); err == nil {
			if again, err := ParseObject(o.String(), "bob"); err != nil || again != o {
				t.Errorf("%q gives %v, and that gives %v, %v", text, o, again, err)
			}
		}
	})
}
