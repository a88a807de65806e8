package metrics

import "github.com/accelnode/accelnode/rm/monitor"

func (r registry) addNode(now Reading) {
	draining := r.gauge("draining", "Whether the node takes no new work.").WithLabelValues()
	if now.Condition.Draining {
		draining.Set(1)
	}
	jobs := r.gauge("jobs", "Jobs that run or wait.", "state")
	jobs.WithLabelValues("running").Set(float64(now.Running))
	jobs.WithLabelValues("waiting").Set(float64(now.Waiting))
	nodes := r.gauge("rack_nodes", "Nodes of the rack, as this one sees them.", "state")
	nodes.WithLabelValues("live").Set(float64(now.Live))
	nodes.WithLabelValues("absent").Set(float64(now.Absent))
}

func (r registry) addDevices(now Reading) {
	lanes := r.gauge("device_lanes", "Batches that a device can have under way.", "device")
	memory := r.gauge("device_memory_bytes", "Memory that jobs may hold on a device.", "device")
	held := r.gauge("device_memory_held_bytes", "Memory that jobs hold on a device.", "device")
	busy := r.counter("device_busy_seconds_total", "Time that a device has worked, summed over its lanes.", "device")
	moved := r.counter("device_transferred_bytes_total", "Bytes that went in to a device and out of it.", "device", "direction")
	add := func(device string, u monitor.Use) {
		held.WithLabelValues(device).Add(float64(u.HeldBytes))
		busy.WithLabelValues(device).Add(u.BusySeconds)
		moved.WithLabelValues(device, "in").Add(float64(u.UploadedBytes))
		moved.WithLabelValues(device, "out").Add(float64(u.DownloadedBytes))
	}
	for _, d := range now.Condition.Devices {
		lanes.WithLabelValues(d.Name).Set(float64(d.Lanes))
		memory.WithLabelValues(d.Name).Set(float64(d.Memory))
		add(d.Name, monitor.Use{})
	}
	for _, d := range now.Usage.Devices {
		add(d.Name, d.Use)
	}
}

func (r registry) addUsers(now Reading) {
	weight := r.gauge("user_weight", "A user's share of each device.", "user")
	busy := r.counter("user_busy_seconds_total", "Time that a device has worked for a user, summed over its lanes.", "user", "device")
	held := r.gauge("user_memory_held_bytes", "Memory that a user's jobs hold on a device.", "user", "device")
	for _, u := range now.Usage.Users {
		weight.WithLabelValues(u.Name).Set(u.Weight)
		for device, use := range u.Devices {
			busy.WithLabelValues(u.Name, device).Add(use.BusySeconds)
			held.WithLabelValues(u.Name, device).Set(float64(use.HeldBytes))
		}
	}
	done := r.gauge("job_frames_done", "Frames that an unfinished job has delivered.", "id", "user", "name")
	expected := r.gauge("job_frames_expected", "Frames that it will deliver, once that is known.", "id", "user", "name")
	for _, j := range now.Unfinished {
		if done.WithLabelValues(j.ID, j.User, j.Name).Set(float64(j.Done)); j.Total > 0 {
			expected.WithLabelValues(j.ID, j.User, j.Name).Set(float64(j.Total))
		}
	}
}
