package allow

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAListKeepsItsFormat(t *testing.T) {
	home := t.TempDir()
	entry := filepath.Join(home, "allowed", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")
	for _, allowed := range []bool{false, true, true, false} {
		if err := In(home).Set("abc", allowed); err != nil {
			t.Fatal(err)
		}
		_, err := os.Stat(entry)
		if (err == nil) != allowed || In(home).Has("abc") != allowed {
			t.Errorf("after Set(%v): Has is %v, and the entry gives %v", allowed, In(home).Has("abc"), err)
		}
		if In(home).Has("abc ") || In(home).HasSum("") || (List{}).Has("abc") {
			t.Error("other text, or the zero list, is allowed")
		}
	}
}
