package cluster

// SparePort returns the one of the node's ports that no other node connects to, or 0
// if it is in no rack. On loopback, that can serve the dashboard.
func (c Config) SparePort() int {
	if c.Listen == "" {
		return 0
	}
	_, port := split(c.Listen)
	return port + clientPort
}
