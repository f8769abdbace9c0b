package web

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/topology"
)

const (
	// MaxBody is the most that any spout takes in one request.
	MaxBody    = maxSize
	maxTimeout = 5 * time.Minute
)

var spoutSettings = []setting.Setting{
	{Name: "token", Type: setting.Text, Help: "What callers send as `Authorization: Bearer TOKEN`"},
	{Name: "hmac_secret", Type: setting.Text, Help: "The key with which callers sign the body, by HMAC-SHA256"},
	{Name: "hmac_header", Type: setting.Text, Default: "X-Hub-Signature-256", Help: "The header that has the signature, in hex or base64, with or without `sha256=`"},
	{Name: "max_body", Type: setting.Text, Default: "1MiB", Help: "The largest request, up to 8MiB"},
	{Name: "max_reply", Type: setting.Text, Default: "256KiB", Help: "The most that the replies to one request may add up to, as JSON, up to 8MiB"},
	{Name: "timeout", Type: setting.Duration, Default: 30 * time.Second, Help: "How long a caller is kept waiting, up to 5m"},
	{Name: "listen", Type: setting.Text, Default: "127.0.0.1:7628", Help: "The address under `shamal run`; port 0 takes a free one. A cluster ignores it"},
}

// Entrance is what the front door must know of an http spout.
type Entrance struct {
	Spout string
	Tasks int
	// A caller needs either of Token and HMACSecret. With neither, anyone may call.
	Token, HMACSecret, HMACHeader string
	// MaxReply is 0 if no reply bolt is downstream.
	MaxBody, MaxReply int
	Timeout           time.Duration
	Listen            string
}

// IsOpen reports whether callers need no credential.
func (e *Entrance) IsOpen() bool { return e.Token == "" && e.HMACSecret == "" }

// IsSpout reports whether a component is an http spout.
func IsSpout(c *topology.Component) bool { return c.Spout && c.Uses == spoutName }

// EntranceOf reads the config of an http spout. Its secrets are as resolved as the component's.
func EntranceOf(t *topology.Topology, c *topology.Component) (*Entrance, error) {
	config, err := setting.Read(t, c, spoutSettings)
	if err != nil {
		return nil, err
	}
	return readEntrance(config)
}

func readEntrance(config *setting.Config) (*Entrance, error) {
	e := &Entrance{
		Spout: config.Component.Name, Tasks: config.Component.Tasks, Timeout: config.Duration("timeout"), Listen: config.Text("listen"),
		Token: strings.TrimSpace(config.Text("token")), HMACSecret: config.Text("hmac_secret"), HMACHeader: config.Text("hmac_header"),
	}
	var bodyErr, replyErr error
	e.MaxBody, bodyErr = sizeSetting(config, "max_body")
	e.MaxReply, replyErr = sizeSetting(config, "max_reply")
	if !leadsTo(config.Topology, e.Spout, func(c *topology.Component) bool { return c.Uses == replyName }) {
		e.MaxReply = 0
	}
	switch {
	case config.Given("token") && (e.Token == "" || !httpguts.ValidHeaderFieldValue(e.Token)):
		return nil, config.Errorf("token", "token is blank or has a line break, so no header can carry it; make one with `openssl rand -hex 32`")
	case config.Given("hmac_header") && e.HMACSecret == "":
		return nil, config.Errorf("hmac_header", "hmac_header has no effect alone; add hmac_secret")
	case !httpguts.ValidHeaderFieldName(e.HMACHeader):
		return nil, config.Errorf("hmac_header", "%.80q is not the name of a header; use letters, digits and hyphens", e.HMACHeader)
	case e.Timeout == 0 || e.Timeout > maxTimeout:
		return nil, config.Errorf("timeout", "timeout is %s; it must be above 0s and at most 5m", e.Timeout)
	case !isAddress(e.Listen) && !topology.HasSecret(e.Listen):
		return nil, config.Errorf("listen", "listen is %.80q; write HOST:PORT, such as 127.0.0.1:8080", e.Listen)
	}
	return e, errors.Join(bodyErr, replyErr)
}

func isAddress(text string) bool {
	_, port, _ := net.SplitHostPort(text)
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil
}

// leadsTo reports whether a wanted bolt is downstream of a spout.
func leadsTo(t *topology.Topology, spout string, wanted func(*topology.Component) bool) bool {
	reached := map[string]bool{spout: true}
	for i := range t.Components {
		c := &t.Components[i]
		if slices.ContainsFunc(c.Inputs, func(in topology.Input) bool { return reached[in.From] }) {
			if reached[c.Name] = true; wanted(c) {
				return true
			}
		}
	}
	return false
}

func defineSpout(config *setting.Config) (component.Definition, error) {
	entrance, err := readEntrance(config)
	if err != nil {
		return component.Definition{}, err
	}
	return component.Definition{
		Description: component.Description{Kind: component.KindSpout, Streams: []component.Stream{{Name: component.DefaultStream}}},
		OpenSpout: func(_ context.Context, task component.Task) (component.Spout, error) {
			return openSpout(entrance, config.Topology, task), nil
		},
	}, nil
}
