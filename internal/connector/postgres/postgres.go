// Package postgres has the bolt that writes rows to PostgreSQL.
package postgres

import "github.com/shamal-stream/shamal/internal/connector/setting"

// BuiltIns are those of this package.
var BuiltIns []setting.BuiltIn
