package picture

import (
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// MaxTravel is the limit of either component of a quarter-pixel vector, in pixels.
const MaxTravel = 512

// CheckPlane refuses an input that is not a plane of a video.
func CheckPlane(c *task.Call, input int) error {
	plane := c.In[input]
	if err := CheckSamples(c, input); err != nil {
		return err
	}
	if len(plane.Dims) != 3 || plane.Dims[0].Size == stream.Open || plane.Dims[1].Size == stream.Open {
		return c.Refuse(input, "a stream over x, y and t whose frames have a known size", "pass a plane of a video")
	}
	for _, d := range plane.Dims[:2] {
		if d.Scale != 1 && d.Scale != 2 && d.Scale != 4 {
			return c.Refuse(input, "a plane subsampled by 1, 2 or 4", fmt.Sprintf("its %s is subsampled by %d", d.Name, d.Scale))
		}
	}
	return nil
}

// Field returns the type that has an element for each block of a plane.
func Field(plane stream.Type, e stream.Elem, block int) stream.Type {
	field := plane.WithElem(e)
	for d, dim := range plane.Dims[:2] {
		field.Dims[d].Size, field.Dims[d].Scale = stream.CeilDiv(dim.Size*dim.Scale, block), block
	}
	return field
}

// CheckField refuses an input that is not quarter-pixel vectors for the blocks
// of a plane that passes CheckPlane.
func CheckField(c *task.Call, input int, plane stream.Type) error {
	field := c.In[input]
	block := field.Dims[0].Scale
	if len(field.Dims) != 3 || field.Elem.WithMax(Vector.Max) != Vector || field.Elem.Max > 4*MaxTravel || block != 8 && block != 16 {
		return c.Refuse(input, "quarter-pixel vectors for blocks of 8 or 16", "pass the vectors of track")
	}
	if want := Field(plane, field.Elem, block); field.Dims[0] != want.Dims[0] || field.Dims[1] != want.Dims[1] {
		return c.Refuse(input, fmt.Sprintf("vectors for %dx%d blocks", want.Dims[0].Size, want.Dims[1].Size), "pass vectors that were found for a video of this size")
	}
	return nil
}

// Travel returns the most pixels by which a field of quarter-pixel vectors moves anything.
func Travel(field stream.Type) int { return stream.CeilDiv(int(field.Elem.Max), 4) }
