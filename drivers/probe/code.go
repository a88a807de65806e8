package probe

import (
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// Programs are put together from the pieces below. They keep the hook's
// arguments in R6, and three values on the stack.
const (
	arguments = asm.R6
	keyAt     = -8  // the thread, request or interrupt in question
	timeAt    = -16 // a time to remember
	kindAt    = -20 // the histogram to count in
	end       = "end"
)

// starts says when each thing of ours began. counts holds a tally for each kind.
const startsMap, countsMap = "starts", "counts"

var (
	startsSpec = ebpf.MapSpec{Name: startsMap, Type: ebpf.Hash, KeySize: 8, ValueSize: 8, MaxEntries: 8192}
	countsSpec = ebpf.MapSpec{Name: countsMap, Type: ebpf.PerCPUArray, KeySize: 4, ValueSize: 8 * (1 + buckets), MaxEntries: uint32(len(kindNames))}
)

type code = asm.Instructions

func program(pieces ...code) code {
	return slices.Concat(code{asm.Mov.Reg(arguments, asm.R1)}, slices.Concat(pieces...), label(end), code{asm.Return()})
}

// label marks a place to jump to, and zeroes R0.
func label(name string) code { return code{asm.Mov.Imm(asm.R0, 0).WithSymbol(name)} }

func jump(to string) code { return code{asm.Ja.Label(to)} }

// key takes argument i as the thing in question.
func key(i int16, size asm.Size) code {
	return code{asm.LoadMem(asm.R0, arguments, 8*i, size), asm.StoreMem(asm.RFP, keyAt, asm.R0, asm.DWord)}
}

func address(r asm.Register, at int32) code { return code{asm.Mov.Reg(r, asm.RFP), asm.Add.Imm(r, at)} }

// onMap calls a helper with a map and a key on the stack.
func onMap(helper asm.BuiltinFunc, name string, at int32) code {
	return append(address(asm.R2, at), asm.LoadMapPtr(asm.R1, 0).WithReference(name), helper.Call())
}

// find points R7 at the thing's start, or jumps if it is not ours.
func find(orElse string) code {
	return append(onMap(asm.FnMapLookupElem, startsMap, keyAt), asm.JEq.Imm(asm.R0, 0, orElse), asm.Mov.Reg(asm.R7, asm.R0))
}

// stamp sets the start that was found to now.
func stamp() code { return code{asm.FnKtimeGetNs.Call(), asm.StoreMem(asm.R7, 0, asm.R0, asm.DWord)} }

// remember makes the thing ours, starting now.
func remember() code {
	return slices.Concat(
		code{asm.FnKtimeGetNs.Call(), asm.StoreMem(asm.RFP, timeAt, asm.R0, asm.DWord), asm.Mov.Imm(asm.R4, int32(ebpf.UpdateAny))},
		address(asm.R3, timeAt), onMap(asm.FnMapUpdateElem, startsMap, keyAt))
}

func forget() code { return onMap(asm.FnMapDeleteElem, startsMap, keyAt) }

func currentProcess() code { return code{asm.FnGetCurrentPidTgid.Call(), asm.RSh.Imm(asm.R0, 32)} }

// ours jumps unless this process is the one that is running.
func (p *Probe) ours(orElse string) code {
	return append(currentProcess(), asm.JNE.Imm(asm.R0, int32(p.process), orElse))
}

// claim gives the thing to the process that is running. Another's may have the
// address or number that one of ours once had.
func (p *Probe) claim() code {
	return slices.Concat(p.ours("theirs"), remember(), jump(end), label("theirs"), forget())
}

func choose(k kind) code { return code{asm.StoreImm(asm.RFP, kindAt, int64(k), asm.Word)} }

// chooseByPipe picks the histogram for the USB request in argument 0.
func chooseByPipe(offset int16) code {
	const toHost, typeShift, control = 0x80, 30, 2
	return slices.Concat(
		code{asm.LoadMem(asm.R1, arguments, 0, asm.DWord), asm.LoadMem(asm.R1, asm.R1, offset, asm.Word)},
		choose(usbIn), code{asm.JSet.Imm(asm.R1, toHost, "directed")}, choose(usbOut),
		label("directed"), code{asm.RSh.Imm(asm.R1, typeShift), asm.JNE.Imm(asm.R1, control, "typed")}, choose(usbControl),
		label("typed"))
}

// count adds the time since the start that was found to the chosen tally.
func count() code {
	const took, log, tally = asm.R8, asm.R2, asm.R0
	c := slices.Concat(
		code{asm.FnKtimeGetNs.Call(), asm.LoadMem(asm.R1, asm.R7, 0, asm.DWord), asm.Mov.Reg(took, asm.R0), asm.Sub.Reg(took, asm.R1)},
		// Another core's clock may be a little ahead.
		code{asm.JSGE.Imm(took, 0, "forward"), asm.Mov.Imm(took, 0)}, label("forward"),
		onMap(asm.FnMapLookupElem, countsMap, kindAt),
		code{asm.JEq.Imm(tally, 0, end), asm.AddAtomic.Mem(tally, took, asm.DWord, 0), asm.Mov.Imm(log, 0)})
	// Halve the search for the highest bit, with no branch for the verifier to follow.
	for bits := int32(buckets / 2); bits > 0; bits /= 2 {
		c = append(c,
			asm.Mov.Reg(asm.R1, took), asm.RSh.Imm(asm.R1, bits), asm.Neg.Imm(asm.R1, 0), asm.RSh.Imm(asm.R1, 63),
			asm.Mul.Imm(asm.R1, bits), asm.RSh.Reg(took, asm.R1), asm.Add.Reg(log, asm.R1))
	}
	return append(c,
		asm.And.Imm(log, buckets-1), asm.LSh.Imm(log, 3), asm.Add.Reg(tally, log),
		asm.Mov.Imm(asm.R1, 1), asm.AddAtomic.Mem(tally, asm.R1, asm.DWord, 8))
}
