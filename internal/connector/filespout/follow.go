package filespout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/tuple"
)

const (
	pollInterval = 100 * time.Millisecond
	scanInterval = 250 * time.Millisecond
	// settleTime is how long a rotated file must be quiet before its last line counts as whole.
	settleTime = 5 * time.Second
	// maxTails is how many idle files keep their buffers.
	maxTails = 32
	// smallCursor is the most that is worth copying into every message.
	smallCursor = 2 << 10
)

// follower reads files as they grow, appear and are rotated. One task follows them all, since a
// rotation may change both a file's name and its inode, and leaves nothing to deal them out by.
type follower struct {
	component.Forgetful
	ctx   context.Context
	plan  *plan
	task  component.Task
	limit int

	// files are in the order of their age. They take turns, and turn is the index of the one whose it is.
	files   []*followed
	turn    int
	tails   int
	scanned time.Time
	// trouble is what the last scan could not do.
	trouble string

	// before and after are the bookmarks on either side of the file that markedFor is.
	before, after []byte
	markedFor     *followed
	message       component.Message
	// held is a tuple whose cursor would be large. It waits to see whether it is the last of a call, and so needs one.
	held []byte
}

func (p *plan) openFollower(ctx context.Context, task component.Task) (component.Spout, error) {
	f := &follower{ctx: ctx, plan: p, task: task, limit: cmp.Or(task.MaxTupleSize, tuple.MaxSize)}
	f.message = component.Message{Task: component.AnyTask, Tracking: component.Tracked}
	if len(task.Cursor) == 0 || task.Index > 0 {
		return f, nil
	}
	_, marks, ok := parseFollowCursor(task.Cursor)
	if earlier, isEarlier := parseCursor(task.Cursor); isEarlier {
		marks, ok = f.convert(earlier), true
	}
	if !ok {
		return nil, component.Fatal(errBadCursor)
	}
	for _, mark := range marks {
		f.files = append(f.files, &followed{bookmark: mark, name: mark.home, grew: time.Now()})
	}
	return f, nil
}

// convert takes the position that was saved without follow. That says nothing
// of how long the other files were, so they are read from their start.
func (f *follower) convert(c cursor) []bookmark {
	if !f.plan.owns(c) {
		return nil
	}
	src := f.plan.sources[c.source]
	found, err := f.open(src.path)
	if err != nil {
		return nil
	}
	defer found.file.Close()
	head, _ := f.headSum(found.file, c.end)
	return []bookmark{{home: src.name, inode: identify(found.info).inode, head: head, position: c.position}}
}

func (f *follower) Next(room int, out component.SpoutOutput) (component.Pause, error) {
	if f.task.Index > 0 {
		return component.Pause{Exhausted: true}, nil
	}
	if time.Since(f.scanned) >= scanInterval {
		f.report(f.scan())
		f.scanned, f.markedFor = time.Now(), nil
	}
	var err error
	left := room
	for visits := 0; left > 0 && visits < len(f.files) && err == nil; visits++ {
		f.turn %= len(f.files)
		file := f.files[f.turn]
		// A busy file's turn ends at the size that it began with, so that it cannot starve the rest.
		if left, err = f.read(file, left, out); left > 0 || file.tail == nil || file.tail.offset > file.turnEnd {
			file.turnEnd = 0
			f.turn++
		}
	}
	if err == nil {
		err = f.release(out, true)
	}
	if left == room {
		return component.Pause{Wait: pollInterval}, err
	}
	return component.Pause{}, err
}

func (f *follower) report(err error) {
	trouble, gauge := "", 0.0
	if err != nil {
		if trouble, gauge = err.Error(), 1; trouble != f.trouble {
			f.task.Log.Warn("cannot follow every file, and will keep trying: " + trouble)
		}
	}
	f.trouble = trouble
	f.task.Metrics.Set("unavailable", gauge)
}

// read sends up to room records of one file, and returns the room that is left.
func (f *follower) read(file *followed, room int, out component.SpoutOutput) (int, error) {
	// An open file would otherwise outlive its grant. The scan reports the refusal.
	if file.file == nil || file.cut || grant.Refused(f.plan.gate.CheckFile(f.plan.topology.Abs(file.name))) {
		return room, nil
	}
	if file.turnEnd == 0 {
		info, err := file.file.Stat()
		if err != nil {
			return room, fmt.Errorf("reading %s: %w", file.name, err)
		}
		changed := file.seen == nil || info.Size() != file.seen.Size() || !info.ModTime().Equal(file.seen.ModTime())
		if changed {
			file.seen, file.grew, file.settled = info, time.Now(), false
		}
		settles := !file.settled && time.Since(file.grew) >= settleTime && (file.rotated || isGzip(file.file))
		if file.tail == nil && (changed || settles) {
			if !f.continues(file.file, &file.bookmark) {
				return room, f.ended(file, errShrank, out)
			}
			file.tail = newTail(f.ctx, f.plan, file.file, f.limit, file.position, file.head)
			f.tails++
		}
		if file.tail == nil {
			return room, nil
		}
		file.turnEnd, file.settling = info.Size(), settles
	}
	for ; room > 0; room-- {
		err := file.tail.next()
		if errors.Is(err, errNotReady) && file.settling {
			file.tail.final = true
			err = file.tail.next()
		}
		if err != nil {
			return room, f.ended(file, err, out)
		}
		if r := &file.tail.record; !r.blank {
			if err := f.send(file, r, out); err != nil {
				return room, err
			}
		}
	}
	return room, nil
}

// ended deals with the reason why a file has no more records for now.
func (f *follower) ended(file *followed, err error, out component.SpoutOutput) error {
	if errors.Is(err, errNotReady) && f.tails <= maxTails {
		return nil
	}
	f.dropTail(file)
	switch {
	case errors.Is(err, errNotReady):
	case errors.Is(err, io.EOF):
		file.settled = true
	case errors.Is(err, errShrank) && (file.rotated || file.copied) && f.continues(file.file, &file.bookmark):
		file.settled = true // a copy that lacks the last lines which were read from the original
	case errors.Is(err, errShrank):
		file.cut, f.scanned = true, time.Time{}
	case errors.Is(err, errCutOff) && !file.rotated:
		file.settled = true
		f.task.Log.Warn(fmt.Sprintf("%s: the gzip data is cut off after line %d; waiting for the rest", file.name, file.lastLine))
	case errors.Is(err, errCutOff) || errors.Is(err, errCorrupt):
		file.settled = true
		return out.Reject(&component.BadInput{Origin: fmt.Sprintf("%s:%d", file.name, file.lastLine+1), Reason: err.Error()})
	default:
		return explain(file.name, false, err)
	}
	return nil
}

func (f *follower) dropTail(file *followed) {
	if file.tail != nil {
		file.tail.stop()
		file.tail, file.turnEnd = nil, 0
		f.tails--
	}
}

func (f *follower) send(file *followed, r *record, out component.SpoutOutput) error {
	if err := f.release(out, false); err != nil {
		return err
	}
	file.position, file.head = r.position, file.tail.lines.head
	if f.markedFor != file {
		f.before, f.after, f.markedFor = f.before[:0], f.after[:0], file
		at := slices.Index(f.files, file)
		for _, other := range f.files[:at] {
			f.before = other.append(f.before)
		}
		for _, other := range f.files[at+1:] {
			f.after = other.append(f.after)
		}
	}
	switch {
	case r.reason != "":
		return out.Reject(&component.BadInput{Raw: r.data, Origin: fmt.Sprintf("%s:%d", file.name, r.line), Reason: r.reason, Cursor: f.cursor()})
	case len(f.before)+len(f.after) > smallCursor:
		f.held = append(f.held, r.data...)
		return nil
	}
	f.message.Tuple, f.message.Cursor = r.data, f.cursor()
	return out.Emit(&f.message)
}

func (f *follower) release(out component.SpoutOutput, last bool) error {
	if len(f.held) == 0 {
		return nil
	}
	f.message.Tuple, f.message.Cursor, f.held = f.held, f.message.Cursor[:0], f.held[:0]
	if last {
		f.message.Cursor = f.cursor()
	}
	return out.Emit(&f.message)
}

func (f *follower) cursor() []byte {
	file := f.markedFor
	dst := append(appendFollowStart(f.message.Cursor[:0], file.name, file.line), f.before...)
	return append(file.append(dst), f.after...)
}

func (f *follower) Close() error {
	for _, file := range f.files {
		f.detach(file)
	}
	f.files = nil
	return nil
}
