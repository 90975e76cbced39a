package graph

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
)

// A layout describes a state's type as JSON sees it, and reports each part that
// would not survive a checkpoint.
type layout struct {
	out   io.Writer
	found *Mistakes
	seen  map[reflect.Type]int // in order of first sight
}

func (l *layout) describe(t reflect.Type, path string) {
	fmt.Fprintf(l.out, "%s %d;", t.Kind(), l.seen[t])
	if l.seen[t] > 0 || has[json.Marshaler](t) && has[json.Unmarshaler](t) || isText(t) {
		return
	}
	if t.Name() != "" && t.Kind() != reflect.Interface { // only these can lead back to themselves
		l.seen[t] = len(l.seen) + 1
	}
	switch t.Kind() {
	case reflect.Map:
		if key := reflect.Zero(t.Key()); key.Kind() != reflect.String && !key.CanInt() && !key.CanUint() && !isText(t.Key()) {
			l.lost(path, "has keys that JSON cannot hold")
		}
		l.describe(t.Elem(), path)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		l.describe(t.Elem(), path)
	case reflect.Struct:
		l.fields(t, path, map[string]bool{})
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Complex64, reflect.Complex128:
		l.lost(path, "is of the kind "+t.Kind().String())
	}
}

// fields describes a struct. taken holds the names in its JSON object so far.
func (l *layout) fields(t reflect.Type, path string, taken map[string]bool) {
	for f := range t.Fields() {
		tag, at := f.Tag.Get("json"), path+"."+f.Name
		renamed, _, _ := strings.Cut(tag, ",")
		name, inner := cmp.Or(renamed, f.Name), f.Type
		if inner.Kind() == reflect.Pointer && f.IsExported() {
			inner = inner.Elem()
		}
		switch {
		case tag == "-" || f.Name == "_":
		case f.Anonymous && renamed == "" && inner.Kind() == reflect.Struct && !taken[","+inner.String()]:
			taken[","+inner.String()] = true // no JSON name has a comma
			l.fields(inner, at, taken)
		case !f.IsExported():
			l.lost(at, "is not exported")
		case taken[name]:
			l.lost(at, "shares its JSON name with another field")
		default:
			taken[name] = true
			fmt.Fprintf(l.out, "%q:", name)
			l.describe(f.Type, at)
		}
	}
	fmt.Fprint(l.out, "}")
}

func (l *layout) lost(path, why string) {
	l.found.add("", "a checkpoint would lose %s, which %s: change it, or tag it `json:\"-\"`", path, why)
}

func has[I any](t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[I]()) }

func isText(t reflect.Type) bool {
	return has[encoding.TextMarshaler](t) && has[encoding.TextUnmarshaler](t)
}
