//go:build !omit_bulkdata

package main

import "github.com/stbagent/stbagent/agent/bulkdata"

func (thisBuild) bulkData() wiring {
	return wiring{name: "bulkdata", construct: bulkdata.New}
}
