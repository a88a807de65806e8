//go:build !amd64

package separable

import "github.com/accelnode/accelnode/host/task"

func vectorVariants() []task.Variant { return nil }
