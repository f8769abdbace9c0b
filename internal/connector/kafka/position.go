package kafka

import (
	"strconv"
	"strings"

	"github.com/shamal-stream/shamal/internal/component"
)

type partitionID struct {
	topic string
	index int32
}

func (id partitionID) String() string { return id.topic + "/" + strconv.Itoa(int(id.index)) }

// position is a place between two records of a partition, as a commit has it.
type position struct {
	// offset is that of the next record to read.
	offset int64
	// epoch is the leader's there, which lets a reader see that the log was cut back.
	epoch int32
	// latest is the greatest event time before offset, or NoTime.
	latest int64
}

const noEpoch = -1

// latestPrefix starts a commit's metadata. It is stored at the brokers, so it must not change.
const latestPrefix = "shamal/1 latest="

func (p position) metadata() string {
	if p.latest == component.NoTime {
		return ""
	}
	return latestPrefix + strconv.FormatInt(p.latest, 10)
}

// latestIn gives NoTime for what another client or a tool has committed.
func latestIn(metadata string) int64 {
	text, ours := strings.CutPrefix(metadata, latestPrefix)
	if latest, err := strconv.ParseInt(text, 10, 64); ours && err == nil {
		return latest
	}
	return component.NoTime
}

// unsettled links a partition's pending records, oldest first. Settled ones are
// not kept, so one stuck record costs no memory however many pass it.
type unsettled struct {
	// before is the position from which the record would be read again.
	before       position
	partition    *partition
	older, newer uint32
}

// pendingRecords holds those of all partitions. An index is a message's id, and 0 is none.
type pendingRecords struct {
	slots []unsettled
	free  []uint32
}

func (r *pendingRecords) add(p *partition, before position) (id uint32) {
	if last := len(r.free) - 1; last >= 0 {
		id, r.free = r.free[last], r.free[:last]
	} else {
		id = uint32(max(len(r.slots), 1))
		r.slots = append(r.slots, make([]unsettled, int(id)+1-len(r.slots))...)
	}
	// A literal would be built and then copied, which waits for the last emit's writes.
	slot := &r.slots[id]
	slot.before, slot.partition, slot.older, slot.newer = before, p, p.newest, 0
	if p.newest == 0 {
		p.oldest = id
	} else {
		r.slots[p.newest].newer = id
	}
	p.newest = id
	return id
}

// settle returns the record's partition, or nil if it was not pending.
func (r *pendingRecords) settle(id uint64) *partition {
	if id >= uint64(len(r.slots)) || r.slots[id].partition == nil {
		return nil
	}
	slot := &r.slots[id]
	p := slot.partition
	if slot.older == 0 {
		p.oldest = slot.newer
	} else {
		r.slots[slot.older].newer = slot.newer
	}
	if slot.newer == 0 {
		p.newest = slot.older
	} else {
		r.slots[slot.newer].older = slot.older
	}
	slot.partition, r.free = nil, append(r.free, uint32(id))
	return p
}

// prefix is the end of what has settled with nothing pending before it.
func (r *pendingRecords) prefix(p *partition) position {
	if p.oldest != 0 {
		return r.slots[p.oldest].before
	}
	return p.read
}
