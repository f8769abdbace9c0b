package kafka

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/shamal-stream/shamal/internal/connector/payload"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// recordMaker makes records of tuples. They last until reset.
type recordMaker struct {
	encoder                            payload.Encoder
	topicField, keyField, headersField string
	fixedHeaders                       []kgo.RecordHeader
	// topic is the fixed one, or else the last that a tuple named.
	topic string
	// data has the bytes of keys, values and headers. It is never nil, since a nil key or value means none.
	data    []byte
	headers []kgo.RecordHeader
}

func newRecordMaker(config *setting.Config) *recordMaker {
	m := &recordMaker{
		encoder: payload.NewEncoder(config), topic: config.Text("topic"), data: []byte{},
		topicField: config.Text("topic_field"), keyField: config.Text("key_field"), headersField: config.Text("headers_field"),
	}
	headers := config.TextMap("headers")
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		m.fixedHeaders = append(m.fixedHeaders, kgo.RecordHeader{Key: name, Value: []byte(headers[name])})
	}
	return m
}

// reset takes the records' memory back, unless a client may still be reading it.
func (m *recordMaker) reset(reuse bool) {
	if m.data, m.headers = m.data[:0], m.headers[:0]; !reuse || cap(m.data) > 4*shipmentSize {
		m.data, m.headers = []byte{}, nil
	}
}

// fill's error is the tuple's own.
func (m *recordMaker) fill(record *kgo.Record, t []byte) (err error) {
	if m.topicField != "" {
		if err := m.readTopic(t); err != nil {
			return err
		}
	}
	record.Topic, record.Headers = m.topic, m.fixedHeaders
	if m.keyField != "" {
		key, err := payload.LookUp(t, m.keyField, "key_field")
		if err != nil {
			return err
		}
		if record.Key, err = m.keep(key); err != nil {
			return err
		}
	}
	if m.headersField != "" {
		if record.Headers, err = m.readHeaders(t); err != nil {
			return err
		}
	}
	start, tombstone := len(m.data), false
	if m.data, tombstone, err = m.encoder.AppendNullable(m.data, t); !tombstone {
		record.Value = m.data[start:]
	}
	return err
}

func (m *recordMaker) readTopic(t []byte) error {
	value, err := payload.LookUp(t, m.topicField, "topic_field")
	if err != nil {
		return err
	}
	name, isText := tuple.String(value)
	if !isText {
		return fmt.Errorf("the field %q is not text; emit a topic's name in it", m.topicField)
	}
	if m.topic == "" || string(name) != m.topic {
		topic := string(name)
		if err := checkTopic(topic); err != nil {
			return err
		}
		m.topic = topic
	}
	return nil
}

func (m *recordMaker) readHeaders(t []byte) ([]kgo.RecordHeader, error) {
	given, err := payload.LookUp(t, m.headersField, "headers_field")
	if err != nil || tuple.IsNil(given) {
		return m.fixedHeaders, err
	}
	if tuple.Check(given) != nil {
		return nil, fmt.Errorf("the field %q is not a map with text keys; emit the headers in it as one", m.headersField)
	}
	start := len(m.headers)
	m.headers = append(m.headers, m.fixedHeaders...)
	for name, value := range tuple.Fields(given) {
		header := kgo.RecordHeader{Key: string(name)}
		if header.Value, err = m.keep(value); err != nil {
			return nil, err
		}
		m.headers = append(m.headers, header)
	}
	return m.headers[start:], nil
}

func (m *recordMaker) keep(value []byte) (kept []byte, err error) {
	if tuple.IsNil(value) {
		return nil, nil
	}
	start := len(m.data)
	m.data, err = payload.AppendPlain(m.data, value)
	return m.data[start:], err
}
