package corpus

import (
	"os"
	"slices"
	"testing"
)

func TestEditsShowWhileSlowFilesAreRead(t *testing.T) {
	f := start(t, Options{}, map[string]string{"shed.md": "The code is 1111.", "gate.md": "The gate is green.", "busy.md": "Not yet."})
	f.write("shed.md", "The code is 2222.")
	f.write("busy.md", "Another reader has this.")
	check(t, os.Remove(f.path("gate.md")))

	events, done, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		f.followEdits(t.Context(), events, []string{"busy.md"}, done)
	}()
	events <- struct{}{}
	events <- struct{}{} // taken only when the first has been served

	view := f.index.View()
	view.Close()
	for source, want := range map[string]bool{"shed.md": true, "busy.md": false} {
		if ok, _ := f.current(view.Find(source)); ok != want {
			t.Errorf("%s is current: %v", source, ok)
		}
	}
	if view.Find("gate.md") != nil {
		t.Error("a deleted file is still indexed")
	}

	close(done)
	<-ended
	f.settle()
	if got := sources(f.ask("another reader")); !slices.Equal(got, []string{"busy.md"}) {
		t.Errorf("no scan followed: found %v", got)
	}
}
