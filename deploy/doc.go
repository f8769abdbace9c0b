// Package deploy has no code of its own. Its tests hold the Dockerfile and the
// manifests to Kubernetes' API types, and to the command that they run.
package deploy
