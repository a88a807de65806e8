package median

//go:generate go run -C ../_gen ./median -out ../median/routines_amd64.s

// A network computes a row of width bytes, 32 or more.
type network func(out, in *byte, offsets *int64, width int)

// networks returns the networks for a number of samples, if there are any: for
// u8, u16, i16 and f32.
func networks(n int) []network {
	switch n {
	case 3:
		return []network{network3U8, network3U16, network3I16, network3F32}
	case 5:
		return []network{network5U8, network5U16, network5I16, network5F32}
	case 9:
		return []network{network9U8, network9U16, network9I16, network9F32}
	case 25:
		return []network{network25U8, network25U16, network25I16, network25F32}
	case 27:
		return []network{network27U8, network27U16, network27I16, network27F32}
	default:
		return nil
	}
}

func network3U8(out, in *byte, offsets *int64, width int)
func network3U16(out, in *byte, offsets *int64, width int)
func network3I16(out, in *byte, offsets *int64, width int)
func network3F32(out, in *byte, offsets *int64, width int)
func network5U8(out, in *byte, offsets *int64, width int)
func network5U16(out, in *byte, offsets *int64, width int)
func network5I16(out, in *byte, offsets *int64, width int)
func network5F32(out, in *byte, offsets *int64, width int)
func network9U8(out, in *byte, offsets *int64, width int)
func network9U16(out, in *byte, offsets *int64, width int)
func network9I16(out, in *byte, offsets *int64, width int)
func network9F32(out, in *byte, offsets *int64, width int)
func network25U8(out, in *byte, offsets *int64, width int)
func network25U16(out, in *byte, offsets *int64, width int)
func network25I16(out, in *byte, offsets *int64, width int)
func network25F32(out, in *byte, offsets *int64, width int)
func network27U8(out, in *byte, offsets *int64, width int)
func network27U16(out, in *byte, offsets *int64, width int)
func network27I16(out, in *byte, offsets *int64, width int)
func network27F32(out, in *byte, offsets *int64, width int)

func search8(out, in *byte, offsets *int64, width int, keys *byte, n, depth int, rank, flip, least, high, floats uint32)
func search16(out, in *byte, offsets *int64, width int, keys *byte, n, depth int, rank, flip, least, high, floats uint32)
func search32(out, in *byte, offsets *int64, width int, keys *byte, n, depth int, rank, flip, least, high, floats uint32)

func tally(columns *byte, pitch int, in *byte, width int, stairs *[16][16]int16)
func sweep(out, columns *byte, pitch, width, side int, rank uint32)
