// Package logbook keeps one topology's log on disk, within a limit, and reads
// it back. It knows nothing of workers, or of what the lines say.
//
// A log is a directory of segments, each named by the offset of its first byte
// in the whole log, so a reader's offset survives rotation and restarts. Each
// stored line is a JSON object with a format version. A directory has one [Book]
// at a time, and any number of readers in any process.
package logbook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"
)

const (
	formatVersion = 1
	maxText       = 64 << 10

	// noticeStream marks the lines in which the log speaks of itself.
	noticeStream = "shamal"
)

// Line is one line of a log. Text has no newline, and is valid UTF-8, but may
// hold control characters.
type Line struct {
	Time   time.Time `json:"time"`
	Stream string    `json:"stream"`
	Text   string    `json:"text"`
}

type storedLine struct {
	Version int `json:"v"`
	Line
}

func notice(format string, args ...any) Line {
	return Line{Time: time.Now().UTC(), Stream: noticeStream, Text: fmt.Sprintf(format, args...)}
}

// shorten cuts text that is over maxText, between characters.
func shorten(text []byte) string {
	if len(text) <= maxText {
		return string(text)
	}
	end := maxText
	for end > maxText-utf8.UTFMax+1 && !utf8.RuneStart(text[end]) {
		end--
	}
	return fmt.Sprintf("%s [cut: %d more bytes]", text[:end], len(text)-end)
}

func encode(line Line) []byte {
	var stored bytes.Buffer
	encoder := json.NewEncoder(&stored)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(storedLine{formatVersion, line}) // fails only after the year 9999
	return stored.Bytes()
}

// decode reports false for a piece of a line. No piece can pass for a whole
// one, whatever the text, because the quotes in a text are escaped.
func decode(stored []byte) (Line, bool) {
	var s storedLine
	err := json.Unmarshal(stored, &s)
	if s.Version > formatVersion {
		return notice("a line is in log format %d, but this release reads format %d; upgrade Shamal to see it", s.Version, formatVersion), true
	}
	return s.Line, err == nil && s.Version == formatVersion
}
