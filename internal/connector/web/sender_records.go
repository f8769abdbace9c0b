package web

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// recordKey depends on a tuple's values alone, since a replay has new ids and
// new neighbours. Receivers store keys, so how they are made must never change.
type recordKey [16]byte

func keyOf(material []byte) recordKey {
	sum := sha256.Sum256(material)
	return recordKey(sum[:16])
}

// record is a tuple as it is sent.
type record struct {
	id   component.ID
	key  recordKey
	text []byte
}

// recorder makes the records of one task.
type recorder struct {
	fields   []string
	keyField string
	// scope keeps apart the keys of two bolts that send to one receiver.
	scope                  []byte
	material, edited, text []byte
}

func newRecorder(d *destination, task component.Task) *recorder {
	return &recorder{
		fields: d.config.TextList("key"), keyField: d.keyField,
		scope: tuple.AppendString(tuple.AppendString(nil, task.Topology), task.Component),
	}
}

// read rejects each tuple that cannot be sent. The records last until the next call.
func (r *recorder) read(in *component.Input, out component.Output) []record {
	records := make([]record, 0, in.Len())
	r.text = r.text[:0]
	for i := range in.Len() {
		start := len(r.text)
		key, err := r.identify(in.Tuple(i))
		if err == nil {
			err = r.write(in.Tuple(i), key)
		}
		if err != nil {
			out.Fail(in.ID(i), component.Reject, err.Error())
			continue
		}
		records = append(records, record{in.ID(i), key, r.text[start:]})
	}
	return records
}

var wholeTuple = []string{""}

func (r *recorder) identify(t []byte) (recordKey, error) {
	var missing int
	r.material = append(r.material[:0], r.scope...)
	if len(r.fields) > 0 {
		if r.material, missing = tuple.AppendKey(r.material, t, r.fields); missing >= 0 {
			return recordKey{}, fmt.Errorf("the tuple has no field %q, which `key` names; emit it, or change `key`", r.fields[missing])
		}
		return keyOf(r.material), nil
	}
	// As the value of a field, the tuple gets a form that ignores the order of its fields and the widths of its numbers.
	r.edited = appendEdited(tuple.AppendString(tuple.AppendMapHeader(r.edited[:0], 1), ""), t, "", nil)
	if r.material, missing = tuple.AppendKey(r.material, r.edited, wholeTuple); missing >= 0 {
		r.material = append(append(r.material[:0], r.scope...), r.edited...) // It is nested too deep for that.
	}
	return keyOf(r.material), nil
}

func (r *recorder) write(t []byte, key recordKey) (err error) {
	name := r.keyField
	if _, has := tuple.Field(t, name); has || name == noKeyField {
		name = ""
	}
	var digits [2 * len(key)]byte
	hex.Encode(digits[:], key[:])
	r.edited = appendEdited(r.edited[:0], t, name, digits[:])
	if r.text, err = tuple.AppendJSON(r.text, r.edited); err != nil {
		return fmt.Errorf("cannot write the tuple as JSON: %w", err)
	}
	return nil
}

// batch is the records of one request.
type batch []record

func (d *destination) batches(records []record) (all []batch) {
	for len(records) > 0 {
		count, size := 1, len("[]")+len(records[0].text)
		for ; count < min(len(records), d.batchSize); count++ {
			if size += len(",") + len(records[count].text); size > d.batchBytes {
				break
			}
		}
		all, records = append(all, records[:count]), records[count:]
	}
	return all
}

// key is the same only for the same records in the same order.
func (b batch) key() string {
	key := b[0].key
	if len(b) > 1 {
		material := make([]byte, 0, len(b)*len(key))
		for _, r := range b {
			material = append(material, r.key[:]...)
		}
		key = keyOf(material)
	}
	return hex.EncodeToString(key[:])
}

// body is a copy, since a transport may still read it after the answer has come.
func (b batch) body(format string) []byte {
	size := 1
	for _, r := range b {
		size += len(r.text) + 1
	}
	body := make([]byte, 0, size)
	switch format {
	case formatObject:
		return append(body, b[0].text...)
	case formatJSONL:
		for _, r := range b {
			body = append(append(body, r.text...), '\n')
		}
		return body
	}
	for _, r := range b {
		body = append(append(body, ','), r.text...)
	}
	body[0] = '['
	return append(body, ']')
}
