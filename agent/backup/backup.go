// Package backup makes a file of what the operator has set, and restores the box
// from such a file. It knows no management protocol.
package backup

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/transfer"
)

// maxNotRestored bounds the list of paths that is stored and shown.
const maxNotRestored = 1024

// Deps is what a Service works with.
type Deps struct {
	// Model is the tree as the operator sees it.
	Model   *datamodel.Model
	Store   *state.Store
	Log     *slog.Logger
	Product Product
	Serial  string
	// Write runs write while no session is open, and then puts the settings into effect.
	Write func(ctx context.Context, write func(context.Context) error) error
}

// Service is safe for concurrent use, and has no goroutine or timer.
type Service struct {
	deps  Deps
	saved *state.Section[saved]
}

// saved is this package's section of the state.
type saved struct {
	// NotRestored lists what the last restore left out.
	NotRestored string `json:"not_restored,omitempty"`
}

// New returns a Service, which transfers then uploads from and downloads for.
func New(deps Deps, transfers *transfer.Service) *Service {
	s := &Service{deps: deps, saved: state.SectionOf[saved](deps.Store, "backup")}
	restorable := transfers.AddHandler(transfer.VendorConfigFile, transfer.Handler{
		Apply: s.restore, Signing: transfer.SignatureOptional, MaxSize: maxSize, WhileBusy: true,
	})
	transfers.AddConfig(transfer.Source{
		Name: "stbagent-backup.json", Description: "What the ACS has set, without secrets", Restorable: restorable, Content: s.content,
	})
	return s
}

// Declare is a datamodel.Part.
func (s *Service) Declare(device *datamodel.Object) {
	device.Object("DeviceInfo", func(info *datamodel.Object) {
		info.String(objects.VendorName(s.deps.Product.OUI, "NotRestored"), s.saved.Get().NotRestored)
	})
}

func (s *Service) content() ([]byte, error) {
	contents := s.deps.Model.Export(context.Background())
	text, err := file{header{Format: formatName, Product: s.deps.Product, Serial: s.deps.Serial}, contents}.encode()
	if len(text) > maxSize {
		return nil, fmt.Errorf("the backup has %d bytes, and none over %d can be restored", len(text), maxSize)
	}
	return text, err
}

// accessObjects say how the box reaches its servers. A file that needs no
// signature must not be able to hand the box to another.
func accessObjects() (paths []string) {
	for _, name := range []string{
		"ManagementServer", "CWMPManagementServer", "XMPP", "LocalAgent", "USPAgent", "MQTT", "STOMP", "UnixDomainSockets", "Security",
	} {
		paths = append(paths, datamodel.RootPath+name+".")
	}
	return paths
}

func (s *Service) restore(ctx context.Context, download transfer.File) error {
	text, err := os.ReadFile(download.Path)
	if err != nil {
		return err
	}
	wanted, err := decode(text, s.deps.Product)
	if err != nil {
		return transfer.Corrupted(err)
	}
	return s.deps.Write(ctx, func(ctx context.Context) error {
		leftOut, err := s.deps.Model.Import(ctx, wanted, datamodel.ImportScope{Fixed: accessObjects(), Trusted: download.Authentic})
		if err != nil {
			return fmt.Errorf("nothing was restored: %w", err)
		}
		s.noteLeftOut(leftOut)
		return nil
	})
}

func (s *Service) noteLeftOut(paths []string) {
	list := strings.Join(paths, ",")
	if len(list) > maxNotRestored {
		list = list[:max(0, strings.LastIndexByte(list[:maxNotRestored], ','))]
	}
	if len(paths) > 0 {
		s.deps.Log.Warn("part of the backup was not restored", "count", len(paths), "paths", list)
	}
	if err := s.saved.SaveBestEffort(func(saved *saved) { saved.NotRestored = list }); err != nil {
		s.deps.Log.Warn("the outcome of the restore cannot be saved", "error", err)
	}
}
