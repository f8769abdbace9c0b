package transport

import (
	"testing"

	"pgregory.net/rapid"
)

// However frames and grants are delayed, an honest sender is never refused, a
// task holds less than a window and a frame, and all credit comes back.
func TestCreditBoundsMemoryAndIsConserved(t *testing.T) {
	const channels, maxFrame = 3, 30
	rapid.Check(t, func(t *rapid.T) {
		window := rapid.IntRange(1, 20).Draw(t, "window")
		sender, receiver := newSendCredit(window, channels), newReceiveCredit(window, channels)
		var data, grants []header // in flight
		var held [channels]int
		tasks, sizes := rapid.IntRange(0, channels-1), rapid.IntRange(0, maxFrame)

		deliver := func(*rapid.T) {
			if len(data) > 0 {
				if err := receiver.admit(data[0].task, data[0].size); err != nil {
					t.Fatal(err)
				}
				held[data[0].task] += data[0].size
				data = data[1:]
			}
		}
		grant := func(*rapid.T) {
			receiver.grant(func(task, bytes int) { grants = append(grants, header{frameGrant, task, bytes}) })
		}
		refund := func(*rapid.T) {
			if len(grants) > 0 {
				if err := sender.refund(grants[0].task, grants[0].size); err != nil {
					t.Fatal(err)
				}
				grants = grants[1:]
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"send": func(t *rapid.T) {
				if task, size := tasks.Draw(t, "task"), sizes.Draw(t, "size"); sender.available(task) {
					sender.spend(task, size)
					data = append(data, header{frameData, task, size})
				}
			},
			"release": func(t *rapid.T) { // at times more than is held
				task, size := tasks.Draw(t, "task"), sizes.Draw(t, "size")
				receiver.release(task, size)
				held[task] = max(0, held[task]-size)
			},
			"deliver": deliver, "grant": grant, "refund": refund,
			"": func(t *rapid.T) {
				for task, bytes := range held {
					if bytes >= window+maxFrame || bytes > sender.backlog(task) {
						t.Fatalf("task %d holds %d bytes, with a backlog of %d", task, bytes, sender.backlog(task))
					}
				}
			},
		})

		for len(data) > 0 {
			deliver(t)
		}
		for task, bytes := range held {
			receiver.release(task, bytes)
		}
		for grant(t); len(grants) > 0; {
			refund(t)
		}
		for task := range channels {
			if owed := sender.backlog(task); owed != 0 {
				t.Fatalf("task %d is still owed %d bytes", task, owed)
			}
		}
	})
}

func TestReleasesMergeIntoOneGrantForEachTask(t *testing.T) {
	receiver := newReceiveCredit(100, 2)
	must(t, receiver.admit(1, 50))
	for range 10 {
		receiver.release(1, 2)
	}
	var grants []header
	for range 2 {
		receiver.grant(func(task, bytes int) { grants = append(grants, header{frameGrant, task, bytes}) })
	}
	if len(grants) != 1 || grants[0] != (header{frameGrant, 1, 20}) {
		t.Errorf("got %+v, want one grant of 20 bytes", grants)
	}
}
