// Command shamal runs stream topologies whose components are WebAssembly modules.
package main

import (
	"os"

	"github.com/shamal-stream/shamal/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
