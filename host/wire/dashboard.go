package wire

import "time"

// SignIn returns a link that opens the dashboard with the tags of the call.
const SignIn Op[None, Link] = "dashboard"

// A Link signs one browser in.
type Link struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires"`
}
