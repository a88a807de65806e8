package main

import "slices"

// The drivers run against stand-ins here, so the times leave out libusb, the kernel and the bus.
func init() {
	suites["buses"] = func(b *bench) {
		for _, bus := range []struct{ name, pkg string }{{"USB", "./drivers/fpga/usb"}, {"PCIe", "./drivers/fpga/pcie"}} {
			submit := slices.Min(b.metrics(bus.pkg, "BenchmarkSubmit", "ns/op"))
			row(bus.name+": the driver's time to submit a frame of 16 rows, to a stand-in", "", "", submit/1e3, " µs", atMost(5))
			row(bus.name+": allocations for it", "", "", slices.Max(b.metrics(bus.pkg, "BenchmarkSubmit", "allocs/op")), "", target{})
		}
	}
}
