module example.com/outside

go 1.26.0

require github.com/accelnode/accelnode v0.0.0

require (
	github.com/dustin/go-humanize v1.1.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
)

replace github.com/accelnode/accelnode => ../..
