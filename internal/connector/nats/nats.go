// Package nats has the spout and the bolt for NATS JetStream. The spout's
// position is its durable consumer's, and nothing of it is kept elsewhere.
package nats

import (
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
)

// BuiltIns are those of this package.
var BuiltIns = []setting.BuiltIn{
	{Name: "nats", Kind: component.KindSpout, Settings: spoutSettings, Define: defineSpout},
	{Name: "nats", Kind: component.KindBolt, Settings: boltSettings, Define: defineBolt},
}
