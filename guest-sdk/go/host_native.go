//go:build !wasm

package shamal

import "github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"

func (t *Task) network() abi.Network { return t.out.host.(abi.Network) }

func (t *Task) stateGet(name string, room []byte) int32 {
	return t.out.host.(abi.State).StateGet(name, room)
}

func (t *Task) statePut(name string, value []byte, ttl int64) {
	t.out.host.(abi.State).StatePut(name, value, ttl)
}

func (t *Task) stateNext(first int32, room []byte) int32 {
	return t.out.host.(abi.State).StateNext(first, room)
}

func init() {
	abi.Connect = func(component any, host abi.Host) abi.Guest {
		return connect(component.(Component), host).call
	}
}
