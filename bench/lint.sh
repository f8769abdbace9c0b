#!/bin/sh
# Lints the benchmark's guests and its peers' topologies.
set -eu
GOOS=wasip1 GOARCH=wasm go vet ./bench/guests/go/...
(
	cd bench/guests/rust
	cargo fmt --all --check
	cargo clippy --quiet --locked --workspace --target wasm32-unknown-unknown -- -D warnings
)
# Checkstyle reads only the source, so neither peer is downloaded.
MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn --no-transfer-progress --batch-mode --file bench/peers/pom.xml checkstyle:check
