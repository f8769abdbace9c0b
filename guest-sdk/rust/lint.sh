#!/bin/sh
# Checks the format of all Rust source and runs clippy on it, the template included.
set -eu
root=$PWD
export CARGO_TARGET_DIR="$root/guest-sdk/rust/target"

project=$CARGO_TARGET_DIR/template
rm -rf "$project"
mkdir -p "$project/shamal-sdk/rust"
cp -R guest-sdk/rust/Cargo.toml guest-sdk/rust/src "$project/shamal-sdk/rust"
cp -R internal/scaffold/templates/rust/split "$project"
find "$project" -name '*.tmpl' | while read -r file; do mv "$file" "${file%.tmpl}"; done

for crate in guest-sdk/rust guest-sdk/rust/conformance examples/polyglot/rust test/chaos/guests "$project/split"; do
	(
		cd "$crate"
		cargo fmt --all --check
		cargo clippy --quiet --locked --workspace --all-features --target wasm32-unknown-unknown -- -D warnings
	)
done
cd guest-sdk/rust
cargo clippy --quiet --locked --all-features --all-targets -- -D warnings
