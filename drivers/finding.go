package drivers

// A Finding is the result of one check of the machine.
type Finding struct {
	Subject string `json:"subject"`
	State   State  `json:"state"`
	Cause   string `json:"cause"`         // what was found, or why not
	Fix     string `json:"fix,omitempty"` // a shell command, for Debian or Ubuntu
}

// A State is the answer to one check.
type State string

// The states.
const (
	Present State = "present"
	Absent  State = "absent"
	Denied  State = "denied"
	Unknown State = "could not tell"
)
