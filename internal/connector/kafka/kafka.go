// Package kafka has the spout and the bolt for Apache Kafka.
package kafka

import "github.com/shamal-stream/shamal/internal/connector/setting"

// BuiltIns are those of this package.
var BuiltIns []setting.BuiltIn
