// Package expression has the filter and map bolts, which evaluate an expression for each tuple.
package expression

import "github.com/shamal-stream/shamal/internal/connector/setting"

// BuiltIns are those of this package.
var BuiltIns []setting.BuiltIn
