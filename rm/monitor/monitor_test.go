package monitor_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/rm/monitor"
)

func TestTheClientsOwnTimeTellsItsFilesFromTheNetwork(t *testing.T) {
	report, err := json.Marshal(monitor.Report{Seconds: 10, Loads: []monitor.Load{
		{Cause: monitor.Source, Name: "a\nb", BusySeconds: 36, Lanes: 4},
		{Cause: monitor.Kernel, Name: "add", Device: "cpu", BusySeconds: 4, Lanes: 2},
	}})
	if err != nil {
		t.Fatal(err)
	}
	for own, want := range map[time.Duration]string{
		32 * time.Second: "limited by the source: reading a\uFFFDb took 80% of the time; a faster disk",
		4 * time.Second:  "limited by the network: moving a\uFFFDb between the client and the node took 80% of the time; keeping it in",
	} {
		var total monitor.Total
		total.Spent(map[string]time.Duration{"a\nb": own}, nil)
		if total.Add(report); !strings.HasPrefix(total.Report.Limit().Text, want) {
			t.Errorf("got %q, want %q", total.Report.Limit().Text, want)
		}
	}
}

func TestStagesOfADeviceCountTogetherAndNodesApart(t *testing.T) {
	r := monitor.Report{Seconds: 10}
	r.Bear(monitor.Load{Cause: monitor.Sink, Name: "out", BusySeconds: 7, Lanes: 1})
	for node, seconds := range map[string]float64{"a": 10, "b": 12} {
		r.AddPiece(node, &monitor.Report{Loads: []monitor.Load{
			{Cause: monitor.Kernel, Name: "add", Device: "cpu", BusySeconds: 4, Lanes: 2},
			{Cause: monitor.Kernel, Name: "fir", Device: "cpu", BusySeconds: seconds, Lanes: 2},
			{Cause: monitor.Source, Name: "in", BusySeconds: 10, Lanes: 1},
		}})
	}
	const want = "limited by a kernel: cpu of node b was busy 80% of the time, and fir took 75% of that; more nodes"
	if got := r.Limit(); !strings.HasPrefix(got.Text, want) {
		t.Errorf("got %q, want %q", got.Text, want)
	}
}

func TestAHistoryKeepsTheLatestRates(t *testing.T) {
	var h monitor.History
	now, d := time.Now(), monitor.DeviceUsage{Name: "cpu", Lanes: 4}
	for range 2 * monitor.HistoryLength {
		d.Add(monitor.Use{BusySeconds: 2, UploadedBytes: 600, HeldBytes: 1})
		now = now.Add(2 * time.Second)
		h.Sample([]monitor.DeviceUsage{d}, now)
	}
	if s := h.Series("cpu"); len(s.Load) != monitor.HistoryLength || s.Load[0] != 25 || s.In[0] != 300 || s.Out[0] != 0 || s.Memory[0] != monitor.HistoryLength+1 {
		t.Errorf("got %+v", s)
	}
}
