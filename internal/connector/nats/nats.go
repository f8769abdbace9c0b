// Package nats has the spout and the bolt for NATS JetStream.
package nats

import "github.com/shamal-stream/shamal/internal/connector/setting"

// BuiltIns are those of this package.
var BuiltIns []setting.BuiltIn
