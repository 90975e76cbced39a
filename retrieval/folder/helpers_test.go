package folder

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

type failer interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t failer, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, filepath.FromSlash(name))
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

// tree makes a folder in which each file holds its own name.
func tree(t *testing.T, names ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "notes")
	must(t, os.Mkdir(dir, 0o755))
	for _, name := range names {
		write(t, dir, name, name)
	}
	return dir
}

func open(t failer, dir string, o Options) *Folder {
	t.Helper()
	o.Extensions = []string{".md", "TXT", ".docx"}
	f, err := New([]Root{{Path: dir}}, o)
	must(t, err)
	return f
}

func sources(l Listing) (names []string) {
	for _, file := range l.Files {
		names = append(names, file.Source)
	}
	return names
}

// expect scans, and checks that exactly these files are listed and can be read,
// and that exactly these entries are skipped, with reasons that hold these words.
func expect(t *testing.T, f *Folder, files []string, skipped map[string]string) Listing {
	t.Helper()
	l, err := f.Scan(t.Context())
	must(t, err)
	if got, want := sources(l), slices.Sorted(slices.Values(files)); !slices.Equal(got, want) {
		t.Errorf("files = %q, want %q", got, want)
	}
	for _, file := range l.Files {
		data, stamp, err := f.Read(file.Source)
		stamp.Fresh = file.Fresh
		if err != nil || int64(len(data)) != file.Size || stamp != file.Stamp {
			t.Errorf("Read(%q) = %d bytes, %+v, %v; the scan said %+v", file.Source, len(data), stamp, err, file.Stamp)
		}
	}
	if len(l.Skipped) != len(skipped) {
		t.Errorf("skipped %+v, want %q", l.Skipped, skipped)
	}
	for _, r := range l.Skipped {
		if words, ok := skipped[r.Source]; !ok || !strings.Contains(r.Reason, words) {
			t.Errorf("skipped %q as %q, want %q", r.Source, r.Reason, words)
		}
	}
	return l
}

// refused checks that neither Stat nor Read gives the file, and what they say.
func refused(t *testing.T, f *Folder, source, words string) {
	t.Helper()
	_, statErr := f.Stat(source)
	data, _, readErr := f.Read(source)
	for _, err := range []error{statErr, readErr} {
		if err == nil || data != nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q gave %q, %v; want an error with %q", source, data, err, words)
		}
	}
}
