// Package web has the spout that takes HTTP requests, the bolt that answers them, and the bolt that sends them.
package web

import "github.com/shamal-stream/shamal/internal/connector/setting"

// BuiltIns are those of this package.
var BuiltIns []setting.BuiltIn
