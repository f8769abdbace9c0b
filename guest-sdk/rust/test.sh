#!/bin/sh
# Runs the SDK's native tests, and compiles the examples in its comments.
set -eu
cd guest-sdk/rust
cargo test --quiet --locked --all-features
