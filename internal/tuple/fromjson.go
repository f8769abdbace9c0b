package tuple

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// FromJSON appends exactly one JSON value as msgpack, in shortest encodings.
// Members keep their order, repeated names included. A number with no fraction
// or exponent is an integer and must fit int64 or uint64; any other must be in
// float64's range. Nesting past MaxDepth is an error that wraps ErrTooDeep.
// An error gives the column and the cause, and dst is returned at its old length.
func FromJSON(dst, text []byte) ([]byte, error) {
	r := jsonReaders.Get().(*jsonReader)
	defer r.release(len(text))
	r.source = *bytes.NewBuffer(text) // which the decoder reads in place
	r.decoder.Reset(&r.source, allowRepeatedNames)

	out, err := r.value(dst, 0)
	if err != nil {
		return dst, locate(text, err)
	}
	if rest := bytes.TrimLeft(text[r.decoder.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return dst, errorAt(text, len(text)-len(rest), errors.New("more text follows the JSON value"))
	}
	return r.widenHeaders(out), nil
}

var (
	jsonReaders        = sync.Pool{New: func() any { return new(jsonReader) }}
	allowRepeatedNames = jsontext.AllowDuplicateNames(true)
)

type jsonReader struct {
	source   bytes.Buffer
	decoder  jsontext.Decoder
	unquoted []byte
	// headers lists, by offset, the arrays and maps that may outgrow the one
	// byte kept for their header, since JSON tells a length only at the end.
	headers []openHeader
}

type openHeader struct {
	at, count int
}

// release pools the reader, unless a large input has made it large.
func (r *jsonReader) release(inputSize int) {
	const maxPooledInput = 256 << 10
	if inputSize <= maxPooledInput {
		r.source, r.headers = bytes.Buffer{}, r.headers[:0]
		r.decoder.Reset(&r.source)
		jsonReaders.Put(r)
	}
}

func (r *jsonReader) value(dst []byte, depth int) ([]byte, error) {
	switch r.decoder.PeekKind() {
	case '{':
		return r.container(dst, codeFixMap, '}', depth)
	case '[':
		return r.container(dst, codeFixArray, ']', depth)
	}
	raw, err := r.decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	switch raw[0] {
	case '"':
		return r.text(dst, raw)
	case 'n':
		return AppendNil(dst), nil
	case 't', 'f':
		return AppendBool(dst, raw[0] == 't'), nil
	}
	if dst, err = appendNumber(dst, raw); err != nil {
		return nil, r.refuse(len(raw), err)
	}
	return dst, nil
}

func (r *jsonReader) container(dst []byte, code byte, closer jsontext.Kind, depth int) ([]byte, error) {
	_, err := r.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	if depth >= MaxDepth {
		return nil, r.refuse(1, fmt.Errorf("%w: level %d starts here, and the limit is %d", ErrTooDeep, MaxDepth+1, MaxDepth))
	}
	at, index, count := len(dst), len(r.headers), 0
	r.headers = append(r.headers, openHeader{at: at})
	dst = append(dst, code)
	for ; r.decoder.PeekKind() != closer; count++ {
		if dst, err = r.value(dst, depth+1); err != nil {
			return nil, err
		}
	}
	if _, err = r.decoder.ReadToken(); err != nil {
		return nil, err
	}
	if code == codeFixMap {
		count /= 2
	}
	r.headers[index].count = count
	if count <= maxFixCount {
		dst[at] |= byte(count)
		if index == len(r.headers)-1 {
			r.headers = r.headers[:index]
		}
	}
	return dst, nil
}

// widenHeaders makes room for the headers that need more than a byte. Going
// from the back moves each byte once, however deep the nesting.
func (r *jsonReader) widenHeaders(out []byte) []byte {
	var scratch [5]byte
	shift := 0
	for _, h := range r.headers {
		shift += len(AppendArrayHeader(scratch[:0], h.count)) - 1
	}
	end := len(out)
	out = slices.Grow(out, shift)[:end+shift]
	for _, h := range slices.Backward(r.headers) {
		header := AppendArrayHeader(scratch[:0], h.count)
		if out[h.at] < codeFixArray {
			header = AppendMapHeader(scratch[:0], h.count)
		}
		copy(out[h.at+1+shift:], out[h.at+1:end])
		shift -= len(header) - 1
		copy(out[h.at+shift:], header)
		end = h.at
	}
	return out
}

func (r *jsonReader) text(dst, quoted []byte) (_ []byte, err error) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return AppendString(dst, quoted[1:len(quoted)-1]), nil
	}
	if r.unquoted, err = jsontext.AppendUnquote(r.unquoted[:0], quoted); err != nil {
		return nil, r.refuse(len(quoted), err)
	}
	return AppendString(dst, r.unquoted), nil
}

var (
	errIntegerRange = errors.New("the integer does not fit in 64 bits; write it as a string")
	errFloatRange   = errors.New("the number is outside the range of a 64-bit float; write it as a string")
)

// appendNumber takes a number whose syntax the decoder has checked.
func appendNumber(dst, number []byte) ([]byte, error) {
	switch {
	case slices.ContainsFunc(number, func(c byte) bool { return c == '.' || c > '9' }):
		f, err := strconv.ParseFloat(string(number), 64)
		if err != nil || f == 0 && !isZero(number) {
			return nil, errFloatRange
		}
		return AppendFloat(dst, f), nil
	case number[0] == '-':
		n, err := strconv.ParseInt(string(number), 10, 64)
		if err != nil {
			return nil, errIntegerRange
		}
		return AppendInt(dst, n), nil
	default:
		n, err := strconv.ParseUint(string(number), 10, 64)
		if err != nil {
			return nil, errIntegerRange
		}
		return AppendUint(dst, n), nil
	}
}

// isZero tells a written zero from a number that ParseFloat rounded to zero.
func isZero(number []byte) bool {
	rest := bytes.TrimLeft(number, "-0.")
	return len(rest) == 0 || rest[0] == 'e' || rest[0] == 'E'
}

// refuse blames the token of the given length that was just read.
func (r *jsonReader) refuse(length int, cause error) error {
	return &jsontext.SyntacticError{ByteOffset: r.decoder.InputOffset() - int64(length), Err: cause}
}

// locate restates an error of the decoder with a column for its byte offset.
func locate(text []byte, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errorAt(text, len(text), errors.New("the text ends before the JSON value does"))
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return errorAt(text, int(syntax.ByteOffset), syntax.Err)
	}
	if errors.Is(err, io.EOF) {
		return errorAt(text, len(text), errors.New("there is no JSON value"))
	}
	return err
}

// errorAt counts columns in characters, from 1, and names any line but the first.
func errorAt(text []byte, offset int, cause error) error {
	before := text[:min(offset, len(text))]
	if offset >= len(text) {
		before = bytes.TrimRight(before, "\r\n")
	}
	lineStart := bytes.LastIndexByte(before, '\n') + 1
	column := utf8.RuneCount(before[lineStart:]) + 1
	if lineStart > 0 {
		return fmt.Errorf("line %d, column %d: %w", bytes.Count(before, []byte{'\n'})+1, column, cause)
	}
	return fmt.Errorf("column %d: %w", column, cause)
}
