//go:build !wasm

package shamal

import "github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"

func (t *Task) network() abi.Network { return t.out.host.(abi.Network) }

func init() {
	abi.Connect = func(component any, host abi.Host) abi.Guest {
		return connect(component.(Component), host).call
	}
}
