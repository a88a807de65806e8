package node

import (
	"github.com/accelnode/accelnode/rm/fed"
)

// Federate makes the node a member of a rack. Call it before Serve.
func (n *Node) Federate(r fed.Rack) {
	n.rack = r
	n.shareRules()
	surveyPath.Handle(r, n.survey)
	n.shareStore()
	n.shareWork()
}
