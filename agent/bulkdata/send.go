package bulkdata

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/internal/sample"
	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/internal/retryafter"
)

const maxQueryBytes = 4 << 10

// send makes one attempt. retryAfter is what an overloaded collector asked for.
func (r *Reporter) send(ctx context.Context, p *profile, reports []*report) (retryAfter time.Duration, err error) {
	target, err := r.target(ctx, p)
	if err != nil {
		return 0, err
	}
	body, header := r.pack(p, reports)
	response, err := r.HTTP.Do(ctx, httpclient.Request{
		Method: method.In(p), URL: target, Header: header,
		Credentials: digest.Credentials{Username: username.In(p), Password: password.In(p)},
		Body:        func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil },
		Length:      int64(len(body)),
	})
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return 0, nil
	}
	return retryafter.Parse(response.Header), fmt.Errorf("the collector answered with status %d", response.StatusCode)
}

// target adds the box's identity and then the chosen parameters to the URL (TR-069 N.2.1).
func (r *Reporter) target(ctx context.Context, p *profile) (string, error) {
	address, _, _ := strings.Cut(collectorURL.In(p), "#")
	if _, err := httpclient.ParseURL(address); err != nil {
		return "", err
	}
	values := append([]sample.Value{{Name: "oui", Text: r.OUI}, {Name: "pc", Text: r.ProductClass}, {Name: "sn", Text: r.Serial}},
		sample.Collect(ctx, r.Model, p.query, maxQueryBytes).Values...)
	pairs := make([]string, 0, len(values)+1)
	address, own, _ := strings.Cut(address, "?")
	if own != "" {
		pairs = append(pairs, own)
	}
	for _, v := range values {
		// Only a collector that reads the query as a form takes + for a space.
		pairs = append(pairs, strings.ReplaceAll(url.QueryEscape(v.Name)+"="+url.QueryEscape(v.Text), "+", "%20"))
	}
	return address + "?" + strings.Join(pairs, "&"), nil
}

func (r *Reporter) pack(p *profile, reports []*report) ([]byte, http.Header) {
	// A compressor takes a megabyte, and profiles often fall due together.
	r.packing.Lock()
	defer r.packing.Unlock()
	body, contentType, format := p.encode(reports, r.Box)
	header := http.Header{"Content-Type": {contentType}, "BBF-Report-Format": {format}}
	if useDate.In(p) && r.Box.ClockTrusted() {
		header.Set("Date", r.Box.Now().UTC().Format(http.TimeFormat))
	}
	if compression.In(p) == none {
		return body, header
	}
	header.Set("Content-Encoding", "gzip")
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(body) // A Buffer takes every write.
	_ = writer.Close()
	return packed.Bytes(), header
}
