#!/bin/sh
# Runs each language's linter.
set -eu
go mod tidy -diff
GOOS=darwin GOARCH=arm64 go vet ./internal/child ./internal/grant ./internal/pace ./internal/wall ./wasmhost/...
GOOS=wasip1 GOARCH=wasm go vet ./guest-sdk/go/ ./examples/...
golangci-lint run ./...
(cd deploy && go mod tidy -diff && golangci-lint run ./...)
shellcheck .ci/run scripts/*.sh examples/*/*.sh guest-sdk/*/*.sh internal/connector/*/*.sh internal/ui/*.sh bench/*.sh
for script in guest-sdk/*/lint.sh internal/ui/lint.sh bench/lint.sh; do
	"$script"
done
