package folder

import "time"

// Stamp tells, without reading a file, whether it may have changed.
type Stamp struct {
	Size     int64
	Modified int64 // in nanoseconds since 1970
	// Changed catches an edit that kept the size and put Modified back. It is
	// the inode's change time, or on Windows the file's creation time.
	Changed int64
	Inode   int64
	// Fresh means that the stamp was taken so soon after a write that another
	// one, in the same tick of the file system's clock, would not alter it.
	Fresh bool
}

// Same reports whether a file with these two stamps surely has the same content.
// Otherwise read it again, and keep the newer stamp.
func (s Stamp) Same(other Stamp) bool { return s == other && !s.Fresh }

// ModTime returns Modified as a time.
func (s Stamp) ModTime() time.Time { return time.Unix(0, s.Modified) }

// The ticks, with a margin. Times in whole seconds suggest FAT, which counts in
// twos. Other file systems follow the kernel's clock, which ticks within 16 ms.
const (
	coarseTick = 3 * time.Second
	fineTick   = 20 * time.Millisecond
)

// takenAt sets Fresh, for a stamp that was taken no earlier than now.
func (s Stamp) takenAt(now time.Time) Stamp {
	tick := fineTick
	if s.Modified%int64(time.Second) == 0 {
		tick = coarseTick
	}
	for _, t := range [...]int64{s.Modified, s.Changed} {
		// A time far ahead is a wrong date, which the next write would replace.
		if age := time.Duration(now.UnixNano() - t); -time.Minute < age && age < tick {
			s.Fresh = true
		}
	}
	return s
}

type kind uint8

const (
	special kind = iota // a pipe, socket or device
	regular
	directory
	link
)

// meta is what the file system says of an entry.
type meta struct {
	stamp  Stamp
	id     identity
	kind   kind
	hidden bool // by an attribute, whatever the name
}

// identity tells a directory from another one that took its path.
type identity struct{ Device, Inode int64 }
