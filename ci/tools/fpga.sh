#!/bin/sh
# Installs the tools that simulate, prove, build and unpack the gateware.
set -eu

missing=
need() { command -v "$1" >/dev/null || missing="$missing $2"; }
need verilator verilator
need g++ g++
need yosys yosys
need nextpnr-ice40 nextpnr-ice40
need icebox_vlog fpga-icestorm
[ -z "$missing" ] || exec "$(dirname "$0")/apt.sh" $missing
