// Package kafka has the spout and the bolt for Apache Kafka. The spout's
// position is its consumer group's, and nothing of it is kept elsewhere.
package kafka

import (
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
)

// BuiltIns are those of this package.
var BuiltIns = []setting.BuiltIn{
	{Name: "kafka", Kind: component.KindSpout, Settings: spoutSettings, Define: defineSpout},
	{Name: "kafka", Kind: component.KindBolt, Settings: boltSettings, Define: defineBolt},
}
