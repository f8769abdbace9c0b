package console

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
)

const (
	redrawInterval = 200 * time.Millisecond
	// rateSamples is how many redraws the rate is averaged over.
	rateSamples = 10
	barWidth    = 16
)

// Progress is a moment of a run, in messages.
type Progress struct {
	Done, Pending, Failed, DeadLettered int64
	// Read and Total measure finite input. With no Total there is no bar.
	Read, Total int64
}

// ShowProgress keeps the status line up to date until stop is called.
func (c *Console) ShowProgress(current func() Progress) (stop func()) {
	quit, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		defer c.SetStatus("")
		ticker := time.NewTicker(redrawInterval)
		defer ticker.Stop()
		meter := rateMeter{{at: time.Now()}}
		for {
			select {
			case <-quit:
				return
			case now := <-ticker.C:
				p := current()
				c.SetStatus(p.line(meter.add(now, p.Done), c.Width()))
			}
		}
	}()
	return func() { close(quit); <-ended }
}

// line is ASCII, so its length is its width. The bar goes first when room is short.
func (p Progress) line(rate int64, width int) string {
	text := fmt.Sprintf("%s done, %s/s, %s pending, %s failed",
		humanize.Comma(p.Done), humanize.Comma(rate), humanize.Comma(p.Pending), humanize.Comma(p.Failed))
	if p.DeadLettered > 0 {
		text += ", " + humanize.Comma(p.DeadLettered) + " dead"
	}
	if p.Total > 0 {
		if whole := p.bar() + " " + text; len(whole) <= width {
			text = whole
		} else {
			text = fmt.Sprintf("%d%% %s", p.percent(), text)
		}
	}
	return text[:min(len(text), width)]
}

func (p Progress) percent() int {
	return int(100 * min(max(float64(p.Read)/float64(p.Total), 0), 1))
}

// bar is drawn afresh each time, since a restart can move it backwards.
func (p Progress) bar() string {
	bar := progressbar.NewOptions(100, progressbar.OptionSetWriter(io.Discard),
		progressbar.OptionSetWidth(barWidth), progressbar.OptionSetTheme(progressbar.ThemeASCII),
		progressbar.OptionSetPredictTime(false), progressbar.OptionSetRenderBlankState(true))
	_ = bar.Set(p.percent()) // It is in range, and the writer cannot fail.
	return strings.TrimSpace(bar.String())
}

type rateMeter []rateSample

type rateSample struct {
	at   time.Time
	done int64
}

// add takes a sample and returns the recent rate per second.
func (m *rateMeter) add(now time.Time, done int64) int64 {
	*m = append((*m)[max(len(*m)-rateSamples, 0):], rateSample{now, done})
	oldest := (*m)[0]
	return int64(float64(max(done-oldest.done, 0)) / now.Sub(oldest.at).Seconds())
}
