package transport

import (
	"fmt"
	"io"
	"net"
	"testing"
	"time"
)

// sink releases data at once, and reports each control frame.
type sink struct {
	mesh    *Mesh
	control chan struct{}
}

func (s *sink) Data(peer, task int, payload []byte, receipt uint64) error {
	s.mesh.Release(peer, task, receipt, len(payload))
	return nil
}

func (s *sink) Control(int, []byte) error { s.control <- struct{}{}; return nil }
func (*sink) Up(int)                      {}
func (*sink) Down(int)                    {}

// streamer returns a function that sends frames and waits for them to arrive.
func streamer(t testing.TB, all []Config, window int) func(frames int, payload []byte) {
	s := &sink{control: make(chan struct{}, 1)}
	all[1].Handler, all[1].Window = s, window
	a, b := newWorker(t, all[0]), newWorker(t, all[1])
	s.mesh = b.Mesh
	a.start()
	b.start()
	a.expect("up", "")
	ctx := t.Context()
	return func(frames int, payload []byte) {
		for range frames {
			if err := a.Send(ctx, 1, 0, payload[:8], payload[8:]); err != nil {
				t.Fatal(err)
			}
		}
		a.Mesh.Control(1, nil)
		<-s.control
	}
}

func BenchmarkLatency(b *testing.B) {
	stream := streamer(b, configs(b, 2), testWindow)
	b.ReportAllocs()
	for b.Loop() {
		stream(0, nil)
	}
}

// BenchmarkThroughput interleaves the mesh with a bare socket that is given one
// write for each frame, and reports the ratio of their speeds.
func BenchmarkThroughput(b *testing.B) {
	compare(b, "x-bare", func(b *testing.B) (subject, baseline func(int, []byte)) {
		return streamer(b, configs(b, 2), 1<<20), bareStreamer(b)
	})
}

// BenchmarkThroughputWithTLS does the same for the mesh with TLS and without.
func BenchmarkThroughputWithTLS(b *testing.B) {
	compare(b, "x-plain", func(b *testing.B) (subject, baseline func(int, []byte)) {
		return streamer(b, tlsConfigs(b), 1<<20), streamer(b, configs(b, 2), 1<<20)
	})
}

func compare(b *testing.B, ratio string, streamers func(*testing.B) (subject, baseline func(int, []byte))) {
	for _, size := range []int{64, 4 << 10, 64 << 10} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) {
			const frames = 1000
			subject, baseline := streamers(b)
			payload := make([]byte, size)
			var subjectTime, baselineTime time.Duration
			for b.Loop() {
				start := time.Now()
				subject(frames, payload)
				subjectTime += time.Since(start)
				start = time.Now()
				baseline(frames, payload)
				baselineTime += time.Since(start)
			}
			b.ReportMetric(float64(subjectTime)/float64(b.N*frames), "ns/op")
			b.ReportMetric(float64(b.N*frames*size)/1e6/subjectTime.Seconds(), "MB/s")
			b.ReportMetric(float64(baselineTime)/float64(subjectTime), ratio)
		})
	}
}

func bareStreamer(b *testing.B) func(frames int, payload []byte) {
	listener := listen(b)
	out, err := net.Dial("tcp", listener.Addr().String())
	must(b, err)
	in, err := listener.Accept()
	must(b, err)
	b.Cleanup(func() { _, _ = out.Close(), in.Close() })
	buffer := make([]byte, readBufferSize)
	return func(frames int, payload []byte) {
		done := make(chan error, 1)
		go func() {
			discard := struct{ io.Writer }{io.Discard} // hides ReadFrom, whose buffer is small
			_, err := io.CopyBuffer(discard, io.LimitReader(in, int64(frames*len(payload))), buffer)
			done <- err
		}()
		for range frames {
			if _, err := out.Write(payload); err != nil {
				b.Fatal(err)
			}
		}
		must(b, <-done)
	}
}
