package opencl

import "github.com/accelnode/accelnode/drivers"

// Disguise returns the same device with another description, so that a CPU
// runtime can take the paths meant for GPUs.
func Disguise(d drivers.Device, change func(*drivers.Info)) (drivers.Device, error) {
	about := d.(*device).description
	change(&about.Info)
	return newDevice(about)
}

// For tests that supply their own root folder or numbers.
var (
	DiagnoseUnder = diagnose
	DrivesScreen  = drivesScreen
	DeniedFile    = deniedFile
	Installed     = installed
	Paced         = paced
	UsableMemory  = usableMemory
)
