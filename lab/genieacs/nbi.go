package genieacs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	requestTimeout = 30 * time.Second
	maxReplyBytes  = 4 << 20
)

// nbi is GenieACS's northbound interface.
type nbi struct{ address *url.URL }

// call addresses one record of a collection by its name, or else several by a query.
func (n nbi) call(ctx context.Context, method, collection, name, query string, body []byte) ([]byte, error) {
	// GenieACS takes only letters, digits, "-" and "_" unescaped.
	escaped := strings.NewReplacer("+", "%20", ".", "%2E", "~", "%7E").Replace(url.QueryEscape(name))
	target := n.address.JoinPath(collection, escaped)
	if query != "" {
		target.RawQuery = url.Values{"query": {query}}.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: requestTimeout}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s got status %d from %s, which should be GenieACS's NBI", method, target.Path, response.StatusCode, target.Host)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
}

// find returns the records of a collection in which a field has a value.
func find[Record any](ctx context.Context, api nbi, collection, field, value string) (records []Record, err error) {
	query, err := json.Marshal(map[string]string{field: value})
	if err != nil {
		return nil, err
	}
	reply, err := api.call(ctx, http.MethodGet, collection, "", string(query), nil)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(reply, &records); err != nil {
		return nil, fmt.Errorf("%s did not answer as GenieACS's NBI does: %w", api.address.Host, err)
	}
	return records, nil
}
