// Package child has what differs between systems when this binary starts itself
// as a child process and watches it. It knows nothing of what the child does.
package child
