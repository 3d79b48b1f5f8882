package management

import (
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/cwmpclient"
)

var httpCompression = datamodel.ChoiceSetting(serverPath+"HTTPCompression", "Disabled", "GZIP", "Deflate")

func declareCompression(o *datamodel.Object) {
	o.String("HTTPCompressionSupported", "GZIP,Deflate")
	declare(o, httpCompression.Definition)
}

// Compression is what the ACS has chosen for requests. Device:1.2 has no parameter for it.
func (s *Server) Compression() cwmpclient.Compression {
	if s.Config.DataModel.Root == objects.Device1 {
		return cwmpclient.Uncompressed
	}
	switch httpCompression.In(s.Model) {
	case "GZIP":
		return cwmpclient.GZIP
	case "Deflate":
		return cwmpclient.Deflate
	}
	return cwmpclient.Uncompressed
}
