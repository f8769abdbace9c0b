package client

import "strings"

// Server is the URL of the last server that answered, to which a route's path can be added.
func (c *Client) Server() string {
	return strings.TrimSuffix(c.servers[c.preferred.Load()].String(), "/")
}
