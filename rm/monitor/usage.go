package monitor

// Usage is what the users of a shared machine have had of it, and hold now.
type Usage struct {
	Devices []DeviceUsage `json:"devices"`
	Users   []UserUsage   `json:"users"`
}

// A Use counts work on one device since the machine was first shared.
type Use struct {
	BusySeconds float64 `json:"busy_seconds"` // summed over lanes
	// For the CPU, these are the samples that came from sources and went to sinks.
	UploadedBytes   int `json:"uploaded_bytes"`
	DownloadedBytes int `json:"downloaded_bytes"`
	// HeldBytes is the memory granted now. For the CPU, that is host memory.
	HeldBytes int `json:"held_bytes"`
}

// Add counts in another use.
func (u *Use) Add(v Use) {
	u.BusySeconds += v.BusySeconds
	u.UploadedBytes += v.UploadedBytes
	u.DownloadedBytes += v.DownloadedBytes
	u.HeldBytes += v.HeldBytes
}

// A DeviceUsage is the use of a device by all users.
type DeviceUsage struct {
	Name   string `json:"name"`
	Lanes  int    `json:"lanes"`
	Memory int    `json:"memory"`
	Use
}

// A UserUsage is one user's use of each device.
type UserUsage struct {
	Name    string         `json:"name"`
	Weight  float64        `json:"weight"`
	Jobs    int            `json:"jobs"` // running or waiting
	Devices map[string]Use `json:"devices"`
}
