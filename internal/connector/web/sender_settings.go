package web

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
)

const (
	formatArray  = "array"
	formatJSONL  = "jsonl"
	formatObject = "object"

	noKeyField     = "none"
	keyHeader      = "Idempotency-Key"
	maxConcurrency = 64
	maxBatchSize   = 100_000
)

var senderSettings = slices.Concat([]setting.Setting{
	{Name: "url", Type: setting.Text, Required: true, Help: "Where to send: `http://` or `https://`"},
	{Name: "method", Type: setting.Text, Default: http.MethodPost, Choices: []string{http.MethodPost, http.MethodPut, http.MethodPatch}, Help: "The method of each request"},
	{Name: "headers", Type: setting.TextMap, Help: "Sent with each request. Credentials go here, as `${secret:NAME}`"},
	{Name: "format", Type: setting.Text, Default: formatArray, Choices: []string{formatArray, formatJSONL, formatObject}, Help: "A batch as a JSON array or as JSON Lines, or one object a request"},
	{Name: "batch_size", Type: setting.Integer, Default: int64(100), Help: "The most tuples in a request. A batch is what is ready, and never waits to fill"},
	{Name: "batch_bytes", Type: setting.Text, Default: "1MiB", Help: "The most bytes in a request, up to 8MiB. A larger tuple goes alone"},
	{Name: "key", Type: setting.TextList, Help: "The fields that identify a record. Default: all of them"},
	{Name: "key_field", Type: setting.Text, Default: "idempotency_key", Help: "The field that is added to each record of a batch, with its key, or `none`"},
	{Name: "concurrency", Type: setting.Integer, Default: int64(8), Help: "Requests in flight for each task, up to 64. With 1 they go in order"},
	{Name: "timeout", Type: setting.Duration, Default: 10 * time.Second, Help: "How long one request may take"},
	{Name: "max_retry_after", Type: setting.Duration, Default: 5 * time.Minute, Help: "The longest `Retry-After` that is honoured in full"},
}, setting.TLSSettings)

// destination is the http bolt's config, which the tasks of a worker share.
type destination struct {
	config                *setting.Config
	url                   *url.URL
	header                http.Header
	format, keyField      string
	batchSize, batchBytes int
	respite               respite
}

func defineSender(config *setting.Config) (component.Definition, error) {
	d := &destination{config: config, format: config.Text("format"), keyField: config.Text("key_field"), batchSize: int(config.Integer("batch_size"))}
	for _, read := range []func() error{d.readURL, d.readHeaders, d.readLimits} {
		if err := read(); err != nil {
			return component.Definition{}, err
		}
	}
	open := func(ctx context.Context, task component.Task) (component.Bolt, error) {
		if d.url == nil {
			return nil, component.Fatal(config.Errorf("url", "url names a secret that has no value"))
		}
		s := &sender{destination: d, ctx: ctx, records: newRecorder(d, task)}
		if err := s.connect(); err != nil && !grant.Refused(err) {
			return nil, component.Fatal(err)
		}
		return s, nil
	}
	return component.Definition{Description: component.Description{Kind: component.KindBolt}, OpenBolt: open, WholeBatches: true}, nil
}

// readURL never repeats the URL, whose path or query may be a credential.
func (d *destination) readURL() (err error) {
	text := strings.TrimSpace(d.config.Text("url"))
	if topology.HasSecret(text) {
		return nil
	}
	if d.url, err = url.Parse(text); err != nil || d.url.Hostname() == "" || d.url.Scheme != "http" && d.url.Scheme != "https" {
		return d.config.Errorf("url", "url is not an HTTP URL; write one such as https://example.com/events")
	}
	if d.url.Scheme == "http" && d.config.TLSGiven() {
		return d.config.Errorf("url", "the tls settings would go unused, since url starts with http://; write https://")
	}
	return nil
}

func (d *destination) readHeaders() error {
	d.header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"shamal"}}
	if d.format == formatJSONL {
		d.header.Set("Content-Type", "application/x-ndjson")
	}
	for name, value := range d.config.TextMap("headers") {
		switch value = strings.TrimSpace(value); {
		case !httpguts.ValidHeaderFieldName(name):
			return d.config.Errorf("headers", "%.80q is not the name of a header; use letters, digits and hyphens", name)
		case !httpguts.ValidHeaderFieldValue(value):
			return d.config.Errorf("headers", "the header %.80s has a line break or another control character; remove it", name)
		case slices.Contains([]string{keyHeader, "Content-Length", "Transfer-Encoding", "Connection", "Host"}, http.CanonicalHeaderKey(name)):
			return d.config.Errorf("headers", "the bolt sets the header %s itself; remove it", name)
		}
		d.header.Set(name, value)
	}
	return nil
}

func (d *destination) readLimits() (err error) {
	config := d.config
	switch concurrency := config.Integer("concurrency"); {
	case d.batchSize < 1 || d.batchSize > maxBatchSize:
		return config.Errorf("batch_size", "batch_size is %d; it must be from 1 to %d", d.batchSize, maxBatchSize)
	case concurrency < 1 || concurrency > maxConcurrency:
		return config.Errorf("concurrency", "concurrency is %d; it must be from 1 to %d", concurrency, maxConcurrency)
	case config.Duration("timeout") == 0:
		return config.Errorf("timeout", "timeout is 0s, which no request can meet; write one such as 10s")
	}
	if d.format == formatObject {
		for _, name := range []string{"batch_size", "batch_bytes", "key_field"} {
			if config.Given(name) {
				return config.Errorf(name, "%s is for batches, and format: object sends one tuple a request; remove one of the two", name)
			}
		}
		d.batchSize, d.keyField = 1, noKeyField
	}
	d.batchBytes, err = sizeSetting(config, "batch_bytes")
	return err
}
