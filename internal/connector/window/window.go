// Package window has the window and join bolts, which keep their windows in keyed state.
package window

import "github.com/shamal-stream/shamal/internal/connector/setting"

// BuiltIns are those of this package.
var BuiltIns []setting.BuiltIn
