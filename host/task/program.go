package task

// A Program is device code as plain data, so that it can cross to a worker.
type Program struct {
	// File names the source in compile errors. For Native it is the library's path.
	File string
	// Source is OpenCL C.
	Source string
	// Entry is the function to run.
	Entry string
}
