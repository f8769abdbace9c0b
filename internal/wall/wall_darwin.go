package wall

const descriptorDir = "/dev/fd"

func (*Wall) confine() error { return nil }

// Describe says what a wall does on this system.
func Describe() string {
	return "own directory, no inherited descriptors, no core dumps; macOS has no Landlock, so only the sandbox and the grants guard files"
}
