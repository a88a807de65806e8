// Package abi holds the C header against which native kernels are compiled.
package abi

import _ "embed"

// HeaderName is the name by which source includes Header.
const HeaderName = "accelnode.h"

// Header defines what a native kernel sees.
//
//go:embed accelnode.h
var Header string

// SymbolPrefix comes before a kernel's name in its library, and carries the
// version of the interface.
const SymbolPrefix = "accelnode1_"
