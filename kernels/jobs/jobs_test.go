package jobs_test

import (
	"slices"
	"testing"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/kernels/jobs"
)

// The jobs' results are tested through the command, in cmd/accelnode.
func TestDocstringsDescribeTheGraphs(t *testing.T) {
	video := stream.Layout{Members: []stream.Member{
		{Name: "y", Type: stream.Array(stream.U8, 32, 16, 3)},
		{Name: stream.Params, Type: stream.Array(stream.ParamsElem, 3)},
		{Name: stream.Checksum, Type: stream.Array(stream.U64, 3)},
	}}
	inputs := map[string][]stream.Layout{
		"filter":      {video},
		"scale":       {video},
		"predict":     {video},
		"histogram":   {video},
		"compare":     {video, video},
		"convert":     {video},
		"denoise":     {video},
		"encode":      {video},
		"interpolate": {video},
		"motion":      {video},
		"lookup":      {video},
		"reconstruct": {video, stream.Single(stream.Array(stream.I16, 2, 2, 1, 3))},
	}
	for _, name := range jobs.Names() {
		job, err := jobs.Load(t.Context(), name, kernels.Registry())
		if err != nil {
			t.Fatal(err)
		}
		for _, in := range job.Inputs[len(inputs[name]):] {
			inputs[name] = append(inputs[name], job.Examples[in.Name])
		}
		g, err := job.Graph(t.Context(), inputs[name], nil)
		if err != nil {
			t.Fatal(err)
		}
		var listed, built []string
		docs := []string{job.Summary}
		for _, e := range job.Outputs {
			listed, docs = append(listed, e.Name), append(docs, e.Doc)
		}
		for _, e := range job.Inputs {
			docs = append(docs, e.Doc)
		}
		for _, o := range job.Options {
			docs = append(docs, o.Doc)
		}
		for _, slot := range g.Outputs {
			built = append(built, slot.Name)
		}
		if name == "convert" { // it lists every plane that an input may have
			listed = listed[:2]
		}
		if !slices.Equal(listed, built) {
			t.Errorf("%s lists outputs %v but returns %v", name, listed, built)
		}
		if slices.Contains(docs, "") {
			t.Errorf("%s leaves something undescribed: %q", name, docs)
		}
	}
}
