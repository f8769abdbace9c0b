#!/bin/sh
# Tests what is particular to this SDK. The conformance suite tests the rest.
set -eu
go run ./cmd/shamal test guest-sdk/c/test/topology.yaml
