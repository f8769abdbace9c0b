package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// planJS makes a module from a cached QuickJS runtime and the bundled script.
// Bundling takes milliseconds, and its result is the exact fingerprint of the sources.
func planJS(ctx context.Context, src source) (recipe, error) {
	sdk, err := src.sdk("js")
	if err != nil {
		return recipe{}, err
	}
	script, err := bundleJS(src.dir, filepath.Join(sdk, "src"))
	if err != nil {
		return recipe{}, err
	}
	runtime, err := planJSRuntime(ctx, src, filepath.Join(sdk, "src", "runtime"))
	if err != nil {
		return recipe{}, err
	}
	return recipe{
		fingerprint: func() (string, error) {
			return fmt.Sprintf("%s %x", runtime.name, sha256.Sum256(bytes.Join([][]byte{script.code, script.lines}, nil))), nil
		},
		compile: func(ctx context.Context, output string) error {
			path, err := runtime.build(ctx)
			if err != nil {
				return err
			}
			module, err := os.ReadFile(path)
			if err == nil {
				module, err = spliceData(module, script.image())
			}
			if err != nil {
				return fmt.Errorf("the cached JavaScript runtime is damaged (%w): delete %s", err, filepath.Dir(path))
			}
			return os.WriteFile(output, module, 0o666)
		},
	}, nil
}
