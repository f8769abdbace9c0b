package shamal

import (
	"unsafe"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

//go:wasmimport shamal input
//go:noescape
func hostInput(ptr *byte, size int32)

//go:wasmimport shamal output
//go:noescape
func hostOutput(ptr *byte, size int32)

//go:wasmimport shamal log
//go:noescape
func hostLog(level int32, line string)

//go:wasmimport shamal abort
//go:noescape
func hostAbort(message string)

type imports struct{}

func (imports) Input(b []byte)               { hostInput(unsafe.SliceData(b), int32(len(b))) }
func (imports) Output(b []byte)              { hostOutput(unsafe.SliceData(b), int32(len(b))) }
func (imports) Log(level int32, line string) { hostLog(level, line) }
func (imports) Abort(message string)         { hostAbort(message) }

//go:wasmimport shamal http_send
//go:noescape
func hostSend(ptr *byte, size int32) int32

//go:wasmimport shamal http_wait
func hostWait(handle int32) int32

//go:wasmimport shamal http_take
//go:noescape
func hostTake(handle int32, ptr *byte, size int32)

type httpImports struct{}

func (httpImports) Send(b []byte) int32         { return hostSend(unsafe.SliceData(b), int32(len(b))) }
func (httpImports) Wait(handle int32) int32     { return hostWait(handle) }
func (httpImports) Take(handle int32, b []byte) { hostTake(handle, unsafe.SliceData(b), int32(len(b))) }

func (*Task) network() abi.Network { return httpImports{} }

//go:wasmimport shamal state_get
//go:noescape
func hostStateGet(name string, ptr *byte, size int32) int32

//go:wasmimport shamal state_put
//go:noescape
func hostStatePut(name string, ptr *byte, size int32, ttl int64)

//go:wasmimport shamal state_next
//go:noescape
func hostStateNext(first int32, ptr *byte, size int32) int32

func (*Task) stateGet(name string, room []byte) int32 {
	return hostStateGet(name, unsafe.SliceData(room), int32(len(room)))
}

func (*Task) statePut(name string, value []byte, ttl int64) {
	hostStatePut(name, unsafe.SliceData(value), int32(len(value)), ttl)
}

func (*Task) stateNext(first int32, room []byte) int32 {
	return hostStateNext(first, unsafe.SliceData(room), int32(len(room)))
}

var running *instance

//go:wasmexport shamal_call_v1
func shamalCall(call, size int32) int32 {
	if running == nil {
		if registered == nil {
			hostAbort("the module has no component: call shamal.Register from init, because main never runs")
		}
		running = connect(registered, imports{})
	}
	return running.call(call, size)
}
