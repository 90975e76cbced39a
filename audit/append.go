package audit

import (
	"context"
	"errors"
	"time"
)

// The first refusalBurst refusals, and one a second after that, get a record
// each. The rest wait out floodWindow together, and are counted.
const (
	refusalBurst = 1000
	floodWindow  = 100 * time.Millisecond
)

var errClosed = errors.New("the audit log is closed")

// batch is the records of one commit. Whoever starts it writes it.
type batch struct {
	records []Record
	done    chan struct{}
	err     error
}

// Append adds r to the log and returns its Seq once it is durable. After an
// error the record may or may not be there, and the action that it describes
// must not go ahead. Each call tries afresh, so appending also tests the log's health.
//
// A cancelled request is recorded like any other, so ctx does not end the call.
// The wait for another process's write is limited to 30 seconds.
func (l *Log) Append(_ context.Context, r Record) (int64, error) {
	if r.Event == "" {
		return 0, errors.New("an audit record needs an event")
	}
	r = l.scrub(r)
	flooding := r.isRefusal() && !l.refusals.Allow()
	open := &l.next
	if flooding {
		open = &l.flood
	}

	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		return 0, errClosed
	}
	first := *open == nil
	if first {
		*open = &batch{done: make(chan struct{})}
		l.appending.Add(1)
	}
	b := *open
	i := b.add(r, flooding)
	l.mu.Unlock()

	if first {
		if flooding {
			time.Sleep(floodWindow)
		}
		l.commit(open)
	}
	<-b.done
	if b.err != nil {
		return 0, b.err
	}
	return b.records[i].Seq, nil
}

// isRefusal reports whether the request was turned away before it did anything.
func (r *Record) isRefusal() bool {
	return 400 <= r.Status && r.Status < 500 && len(r.Path) == 0 && len(r.Sources) == 0 && r.QueryHash == Fingerprint{}
}

// add puts r in the batch and returns its place. With merge, a record of the
// same kind counts it instead.
func (b *batch) add(r Record, merge bool) int {
	for i := 0; merge && i < len(b.records); i++ {
		kind := &b.records[i]
		if kind.Event == r.Event && kind.Route == r.Route && kind.Status == r.Status && kind.Error == r.Error && kind.Principal == r.Principal {
			// The method is left out, since a client can invent any number of them.
			*kind = Record{Count: max(kind.Count, 1) + 1, Event: r.Event, Route: r.Route, Status: r.Status, Error: r.Error, Principal: r.Principal}
			return i
		}
	}
	b.records = append(b.records, r)
	return len(b.records) - 1
}

// commit waits its turn, and then takes the open batch and writes it.
func (l *Log) commit(open **batch) {
	defer l.appending.Done()
	l.writing.Lock()
	defer l.writing.Unlock()

	l.mu.Lock()
	b := *open
	*open = nil
	l.mu.Unlock()

	b.err = l.writer.write(b.records)
	close(b.done)
}
