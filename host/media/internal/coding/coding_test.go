package coding

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

// A run of one sample is too short for vector code, so it gives the plain result.
func TestLongRunsEqualSingleSamples(t *testing.T) {
	noise := make([]byte, 48*21)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	inPlace := func(change func([]byte)) func([]byte) []byte {
		return func(b []byte) []byte { b = slices.Clone(b); change(b); return b }
	}
	from24 := func(bigEndian bool) func([]byte) []byte {
		return func(b []byte) []byte { run := make([]byte, len(b)/3*4); From24(run, b, bigEndian); return run }
	}
	for name, test := range map[string]struct {
		size    int
		convert func([]byte) []byte
	}{
		"swap 2": {2, inPlace(func(b []byte) { Swap(b, 2) })}, "swap 16": {16, inPlace(func(b []byte) { Swap(b, 16) })},
		"booleans": {1, inPlace(Booleans)}, "little": {3, from24(false)}, "big": {3, from24(true)},
		"to 24": {4, func(b []byte) []byte { return Append24(nil, b) }}, "to half": {4, func(b []byte) []byte { return AppendHalves(nil, b) }},
	} {
		var want []byte
		for sample := range slices.Chunk(noise, test.size) {
			want = append(want, test.convert(sample)...)
		}
		if !bytes.Equal(test.convert(noise), want) {
			t.Errorf("%s differs", name)
		}
	}
}

func TestEveryHalfComesBack(t *testing.T) {
	var halves, want []byte
	for h := range 1 << 16 {
		halves, want = binary.LittleEndian.AppendUint16(halves, uint16(h)), binary.LittleEndian.AppendUint32(want, widen(uint16(h)))
	}
	got := make([]byte, len(want))
	if FromHalves(got, halves); !bytes.Equal(got, want) || !bytes.Equal(AppendHalves(nil, got), halves) {
		t.Error("some differ")
	}
}
