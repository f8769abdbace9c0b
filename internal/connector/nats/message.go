package nats

import (
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shamal-stream/shamal/internal/connector/payload"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// serverPrefix starts the headers that a server obeys. Some purge a stream, or publish to other subjects.
const serverPrefix = "nats-"

// messageMaker makes messages of tuples.
type messageMaker struct {
	encoder                                      payload.Encoder
	subject, subjectField, idField, headersField string
	headers                                      map[string]string
	message                                      nats.Msg
}

func newMessageMaker(config *setting.Config) *messageMaker {
	return &messageMaker{
		encoder: payload.NewEncoder(config), subject: config.Text("subject"), headers: config.TextMap("headers"),
		subjectField: config.Text("subject_field"), idField: config.Text("id_field"), headersField: config.Text("headers_field"),
		message: nats.Msg{Header: nats.Header{}},
	}
}

// make returns a message that lasts until the next call. An error is the tuple's own.
func (m *messageMaker) make(t []byte) (_ *nats.Msg, err error) {
	if cap(m.message.Data) > shipmentSize {
		m.message.Data = nil
	}
	clear(m.message.Header)
	for name, value := range m.headers {
		m.message.Header.Set(name, value)
	}
	if m.message.Subject, err = m.readSubject(t); err != nil {
		return nil, err
	}
	if err := m.readHeaders(t); err != nil {
		return nil, err
	}
	if err := m.readID(t); err != nil {
		return nil, err
	}
	m.message.Data, err = m.encoder.Append(m.message.Data[:0], t)
	return &m.message, err
}

func (m *messageMaker) readSubject(t []byte) (string, error) {
	if m.subjectField == "" {
		return m.subject, nil
	}
	value, err := payload.LookUp(t, m.subjectField, "subject_field")
	if err != nil {
		return "", err
	}
	text, isText := tuple.String(value)
	if !isText {
		return "", fmt.Errorf("the field %q is not text; emit a subject in it", m.subjectField)
	}
	subject := string(text)
	return subject, checkTarget(subject)
}

func (m *messageMaker) readID(t []byte) error {
	if m.idField == "" {
		return nil
	}
	value, err := payload.LookUp(t, m.idField, "id_field")
	if err != nil {
		return err
	}
	if err := m.addHeader(jetstream.MsgIDHeader, value); err != nil {
		return err
	}
	// A header loses its outer spaces, so two ids could become one.
	if id := m.message.Header.Get(jetstream.MsgIDHeader); id != strings.TrimSpace(id) {
		return fmt.Errorf("the id %.80q starts or ends with a space; remove it", id)
	}
	return nil
}

func (m *messageMaker) readHeaders(t []byte) error {
	if m.headersField == "" {
		return nil
	}
	given, err := payload.LookUp(t, m.headersField, "headers_field")
	if err != nil || tuple.IsNil(given) {
		return err
	}
	if tuple.Check(given) != nil {
		return fmt.Errorf("the field %q is not a map with text keys; emit the headers in it as one", m.headersField)
	}
	for key, value := range tuple.Fields(given) {
		if name := string(key); !strings.HasPrefix(strings.ToLower(name), serverPrefix) {
			if err := m.addHeaders(name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// addHeaders takes a list as several values of one header.
func (m *messageMaker) addHeaders(name string, value []byte) error {
	if !tuple.IsArray(value) {
		return m.addHeader(name, value)
	}
	for item := range tuple.Items(value) {
		if err := m.addHeader(name, item); err != nil {
			return err
		}
		// Each value repeats the name, so a small tuple could ask for a vast header.
		if len(name)*len(m.message.Header[name]) > maxHeadersSize {
			return fmt.Errorf("the header %.80q is over %d bytes, which is JetStream's limit; give it fewer values", name, maxHeadersSize)
		}
	}
	return nil
}

const maxHeadersSize = 64 << 10

func (m *messageMaker) addHeader(name string, value []byte) error {
	if tuple.IsNil(value) {
		return nil
	}
	plain, err := payload.AppendPlain(nil, value)
	if err != nil {
		return fmt.Errorf("the header %.80q: %w", name, err)
	}
	text := string(plain)
	m.message.Header.Add(name, text)
	return checkHeader(name, text)
}

func checkHeader(name, value string) error {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }) {
		return fmt.Errorf("%.80q cannot be a header's name; use letters, digits and hyphens", name)
	}
	if strings.ContainsAny(value, "\r\n") {
		return fmt.Errorf("the header %.80q has a line break in its value; remove it", name)
	}
	return nil
}
