package rewrite

import (
	"bytes"
	"slices"
)

// Builders for modules that are too large, or too broken, to keep as text.

func build(sections ...[]byte) []byte { return append([]byte(header), slices.Concat(sections...)...) }

func number(n int) []byte {
	var c code
	c.u32(uint32(n))
	return c
}

func times(n int, b ...byte) []byte { return bytes.Repeat(b, n) }

func vector(n int, entry ...byte) []byte { return append(number(n), times(n, entry...)...) }

func text(s string) []byte { return append(number(len(s)), s...) }

func sec(id byte, parts ...[]byte) []byte {
	var c code
	c.section(id, slices.Concat(parts...))
	return c
}

// body is a function with i32 locals, with its size before it and its end after.
func body(locals int, instructions ...[]byte) []byte {
	return text(string(slices.Concat([]byte{1}, number(locals), []byte{typeI32}, slices.Concat(instructions...), []byte{opEnd})))
}

var voidType = sec(sectionType, vector(1, typeFunc, 0, 0))

// functions is a module of n copies of a function () -> ().
func functions(n int, body []byte) []byte {
	return build(voidType, sec(sectionFunction, vector(n, 0)), sec(sectionCode, vector(n, body...)))
}

// program is a module with a memory, mutable i32 globals and one function, exported as run.
func program(globals int, body []byte) []byte {
	return build(voidType, sec(sectionFunction, vector(1, 0)), sec(sectionMemory, vector(1, 0, 1)),
		sec(sectionGlobal, vector(globals, typeI32, 1, opI32Const, 0, opEnd)),
		sec(sectionExport, number(1), text("run"), []byte{byte(Func), 0}), sec(sectionCode, vector(1, body...)))
}

// perIndex repeats instructions for each index below n.
func perIndex(n int, write func(c *code, index uint32)) []byte {
	var c code
	for i := range n {
		write(&c, uint32(i))
	}
	return c
}
