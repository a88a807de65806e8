package median

//go:generate go run -C ../_gen ./median -out ../median/routines_amd64.s

// A network computes a row of width bytes, 32 or more.
type network func(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)

// networks returns the networks for a number of samples, if there are any: for
// u8, u16, i16, and any type of 32 bits, and perhaps of 64.
func networks(n int) []network {
	switch n {
	case 3:
		return []network{network3U8, network3U16, network3I16, network3Of32, network3Of64}
	case 5:
		return []network{network5U8, network5U16, network5I16, network5Of32, network5Of64}
	case 9:
		return []network{network9U8, network9U16, network9I16, network9Of32, network9Of64}
	case 25:
		return []network{network25U8, network25U16, network25I16, network25Of32, network25Of64}
	case 27:
		return []network{network27U8, network27U16, network27I16, network27Of32}
	default:
		return nil
	}
}

func network3U8(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network3U16(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network3I16(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network3Of32(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network3Of64(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network5U8(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network5U16(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network5I16(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network5Of32(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network5Of64(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network9U8(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network9U16(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network9I16(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network9Of32(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network9Of64(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network25U8(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network25U16(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network25I16(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network25Of32(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network25Of64(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network27U8(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network27U16(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network27I16(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)
func network27Of32(out, in *byte, offsets *int64, width int, flips *[2][4]uint64)

func search8(out, in *byte, offsets *int64, width int, flips *[2][4]uint64, keys *byte, n, depth int, rank, least, high uint64)
func search16(out, in *byte, offsets *int64, width int, flips *[2][4]uint64, keys *byte, n, depth int, rank, least, high uint64)
func search32(out, in *byte, offsets *int64, width int, flips *[2][4]uint64, keys *byte, n, depth int, rank, least, high uint64)
func search64(out, in *byte, offsets *int64, width int, flips *[2][4]uint64, keys *byte, n, depth int, rank, least, high uint64)

func tally8(columns *byte, pitch int, in *byte, width int, stairs *int16)
func tally10(columns *byte, pitch int, in *byte, width int, stairs *int16)
func tally12(columns *byte, pitch int, in *byte, width int, stairs *int16)
func sweep8(out, columns *byte, pitch, width, side int, rank uint32)
func sweep10(out, columns *byte, pitch, width, side int, rank uint32)
func sweep12(out, columns *byte, pitch, width, side int, rank uint32)
