package rewrite

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

const (
	magic  = "\x00asm"
	header = magic + "\x01\x00\x00\x00"
)

const (
	sectionCustom byte = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
	sectionTag
)

var sectionOrder = []byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionGlobal,
	sectionExport, sectionStart, sectionElement, sectionDataCount, sectionCode, sectionData,
}

type section struct {
	id byte
	reader
}

// splitSections checks the header and the order of sections, without looking inside them.
func splitSections(module []byte) ([]section, error) {
	if err := checkHeader(module); err != nil {
		return nil, err
	}
	r := reader{data: module, pos: len(header)}
	r.bound("bytes in the module", uint64(len(module)), MaxModuleBytes)
	var sections []section
	count, last := uint64(0), -1
	for r.more() {
		id := r.byte()
		switch rank := slices.Index(sectionOrder, id); {
		case id == sectionCustom:
		case id == sectionTag:
			r.refuse(exceptions)
		case rank <= last:
			r.malformed("section %d is unknown, repeated or out of order", id)
		default:
			last = rank
		}
		s := section{id, r.sized()}
		if count++; count <= MaxSections {
			sections = append(sections, s)
		}
	}
	r.bound("sections", count, MaxSections)
	return sections, r.err
}

func checkHeader(module []byte) error {
	switch {
	case bytes.HasPrefix(module, []byte(header)):
		return nil
	case len(module) == 0:
		return errors.New("the file is empty; build the module again")
	case !bytes.HasPrefix(module, []byte(magic)):
		return notWasm(module)
	case len(module) < len(header):
		return errors.New("the module ends inside its header; build or copy it again")
	case module[6] == 1 && module[7] == 0:
		return errors.New("the file is a Component Model binary (wasip2), and Shamal runs core modules; " +
			"build for wasip1 (Rust: --target wasm32-wasip1)")
	}
	return fmt.Errorf("the module has binary format version %x, and Shamal runs version 1; build for wasip1", module[4:8])
}

// notWasm names the files that are most often given in place of a module.
func notWasm(file []byte) error {
	text := bytes.TrimLeft(file, "\ufeff \t\r\n")
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return bytes.HasPrefix(text, []byte(p)) })
	}
	switch {
	case starts("(", ";;"):
		return errors.New("the file is WebAssembly text (.wat), not a binary module; convert it with wat2wasm")
	case starts("\x7fELF", "\xcf\xfa\xed\xfe", "MZ"):
		return errors.New("the file is a native executable, not a WebAssembly module; build for wasip1 (Go: GOOS=wasip1 GOARCH=wasm)")
	case starts("!<arch>"):
		return errors.New("the file is a library archive, not a WebAssembly module; link a program (Go: build package main)")
	case starts("\x1f\x8b", "PK\x03\x04"):
		return errors.New("the file is compressed, not a WebAssembly module; unpack it first")
	case starts("version https://git-lfs"):
		return errors.New("the file is a Git LFS pointer, not a WebAssembly module; run git lfs pull")
	}
	return fmt.Errorf("the file is not a WebAssembly module: it starts with %+q; name a .wasm file built for wasip1", file[:min(len(file), 16)])
}
