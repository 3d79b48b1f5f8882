package acs

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	imagePrefix     = "/images/"
	signatureSuffix = ".minisig"
)

// upgrade offers the image and its signature under a random path, and waits for
// the outcome. The files stay available afterwards: the box may still be downloading
// when the operator stops waiting.
func (s *Server) upgrade(ctx context.Context, b *box, image string, note func(string)) error {
	info, err := os.Stat(image)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > math.MaxUint32 {
		return fmt.Errorf("%s is not a file of 1 byte to 4 GiB", image)
	}
	if _, err := os.Stat(image + signatureSuffix); err != nil {
		note("there is no " + image + signatureSuffix + "; a box that checks signatures will refuse the image")
	}
	key := rand.Text()
	outcome := make(chan error, 1)
	path := imagePrefix + rand.Text() + "/" + filepath.Base(image)
	s.mu.Lock()
	s.images[path] = image
	s.images[path+signatureSuffix] = image + signatureSuffix
	if b.transfers == nil {
		b.transfers = map[string]chan error{}
	}
	b.transfers[key] = outcome
	s.mu.Unlock()
	defer s.takeTransfer(b, key)

	t := newTask(nil)
	applied := false
	t.start = func(origin url.URL) soap.Message {
		origin.Path = path
		return &soap.Download{CommandKey: key, FileType: "1 Firmware Upgrade Image", URL: origin.String(), FileSize: uint32(info.Size())}
	}
	t.then = func(response soap.Message) soap.Message {
		applied = response.(*soap.DownloadResponse).Status == 0
		return nil
	}
	if err := s.perform(ctx, b, t, note); err != nil || applied {
		return err
	}
	note("the box has accepted the download; waiting for its TransferComplete")
	return await(ctx, outcome)
}

func (s *Server) takeTransfer(b *box, key string) chan error {
	s.mu.Lock()
	defer s.mu.Unlock()
	outcome := b.transfers[key]
	delete(b.transfers, key)
	return outcome
}

func (s *Server) transferEnded(b *box, message *soap.TransferComplete) {
	var err error
	if message.FaultCode == 0 {
		s.print(b.Serial, "the transfer succeeded")
	} else {
		err = fmt.Errorf("the transfer failed with fault %d: %s", message.FaultCode, message.FaultString)
		s.print(b.Serial, err.Error())
	}
	if outcome := s.takeTransfer(b, message.CommandKey); outcome != nil {
		outcome <- err
	}
}

func (s *Server) serveImage(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	name := s.images[r.URL.Path]
	s.mu.Unlock()
	if name == "" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeFile(w, r, name)
}
