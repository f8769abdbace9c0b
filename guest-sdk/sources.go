// Package guestsdk carries the SDKs' sources inside the shamal binary, so that
// a project can be made and built with nothing else to download. Guests do not import it.
package guestsdk

import "embed"

// Sources has a directory for each language. What is in one changes with its SDK.
//
//go:embed go/*.go go/internal go/shamaltest
//go:embed rust/Cargo.toml rust/src c/shamal.h zig/src assemblyscript/src js/src
var Sources embed.FS
