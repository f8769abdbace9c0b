package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/shamal-stream/shamal/internal/api"
)

const (
	jsonType = "application/json"
	// maxReply has room for a page of large dead letters.
	maxReply   = 1 << 30
	maxRefusal = 1 << 20
)

func (r request) read(server *url.URL, response *http.Response) error {
	if response.StatusCode >= http.StatusMultipleChoices {
		return refusal(server, response)
	}
	if r.reply == nil && response.StatusCode == http.StatusNoContent {
		return nil
	}
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if r.reply == nil || kind != jsonType {
		return notShamal(server, fmt.Sprintf("it answered %s with content of type %q", response.Status, kind))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return &outage{fmt.Errorf("the answer from %s was cut short: %w", server, err), true}
	}
	// Without this, any JSON object would pass for an empty listing.
	var keys map[string]json.RawMessage
	if json.Unmarshal(body, &keys) != nil || keys[r.proof] == nil {
		return notShamal(server, fmt.Sprintf("its answer is not a JSON object with %q", r.proof))
	}
	if err := json.Unmarshal(body, r.reply); err != nil {
		return notShamal(server, err.Error())
	}
	return nil
}

func refusal(server *url.URL, response *http.Response) error {
	// What could be read is judged: a server may hang up on an upload that it has refused.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal))
	status := response.StatusCode
	passing := status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout
	said := new(api.Error)
	ours := json.Unmarshal(body, said) == nil && said.Code != "" && said.Message != ""
	switch {
	case status < http.StatusBadRequest:
		return fmt.Errorf("%s redirects to %q, and a token follows no redirect; name the server itself in --server or SHAMAL_SERVER",
			server, response.Header.Get("Location"))
	case ours && passing:
		return &outage{said, true}
	case ours:
		return said
	case passing:
		return &outage{fmt.Errorf("%s answered %s, as a proxy does when nimbus is down", server, response.Status), true}
	case status == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%s answered %s, and not as Shamal does; raise the limit of the proxy in front of it", server, response.Status)
	case server.Scheme == "http" && bytes.Contains(body, []byte("HTTPS")):
		return fmt.Errorf("%s speaks TLS; use https%s", server, strings.TrimPrefix(server.String(), "http"))
	}
	return notShamal(server, "it answered "+response.Status)
}

func notShamal(server *url.URL, why string) error {
	return fmt.Errorf("%s does not look like a Shamal server: %s; check --server or SHAMAL_SERVER", server, why)
}
