package sink

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/zap"
)

// mend makes a locked file end with a whole line, and returns its size. The
// start of an object is a write that a crash cut short: it was never acked, so
// it is removed and will be replayed. Anything else is kept and given its newline.
func mend(file *os.File, log *zap.Logger) (int64, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	start, err := lastLineStart(file, size)
	if err != nil || start == size {
		return size, err
	}
	if isCutShort(io.NewSectionReader(file, start, size-start)) {
		log.Warn("removed a line that was cut short", zap.String("path", file.Name()), zap.Int64("bytes", size-start))
		return start, file.Truncate(start)
	}
	_, err = file.WriteString("\n")
	return size + 1, err
}

// lastLineStart returns the offset after the last newline.
func lastLineStart(file io.ReaderAt, end int64) (int64, error) {
	var buffer [4096]byte
	for end > 0 {
		chunk := buffer[:min(end, int64(len(buffer)))]
		end -= int64(len(chunk))
		if _, err := file.ReadAt(chunk, end); err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(chunk, '\n'); i >= 0 {
			return end + int64(i) + 1, nil
		}
	}
	return 0, nil
}

func isCutShort(line io.Reader) bool {
	decoder := jsontext.NewDecoder(line, jsontext.AllowDuplicateNames(true))
	return decoder.PeekKind() == '{' && errors.Is(decoder.SkipValue(), io.ErrUnexpectedEOF)
}
