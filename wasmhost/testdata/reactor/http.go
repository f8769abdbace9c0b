package main

import (
	"strconv"
	"unsafe"
)

//go:wasmimport shamal http_send
func httpSend(ptr *byte, size uint32) uint32

//go:wasmimport shamal http_wait
func httpWait(handle uint32) uint32

//go:wasmimport shamal http_take
func httpTake(handle uint32, ptr *byte, size uint32)

// sent is the handle of the last request.
var sent uint32

func send(request string) { sent = httpSend(unsafe.StringData(request), uint32(len(request))) }

func take(size uint32) {
	result := make([]byte, size)
	httpTake(sent, unsafe.SliceData(result), size)
}

const get = "\x82\xa3url\xafhttp://api.test\xaatimeout_ms\xcd\xea\x60"

func doHTTP(what string, id uint64) {
	switch what {
	case "send":
		send(get)
	case "send text":
		send("\xa1x")
	case "wait":
		size := httpWait(sent)
		take(size)
		emit(say(strconv.Itoa(int(size))), id)
	case "take more":
		take(httpWait(sent) + 1)
	case "take early":
		take(1)
	case "cancel":
		take(0)
	case "fetch for ever":
		for {
			send(get)
			take(httpWait(sent))
		}
	}
}
