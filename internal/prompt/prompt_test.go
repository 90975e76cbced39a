package prompt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func loadWith(t *testing.T, name, source string) (*Set, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(dir)
}

func TestBuiltInTemplatesPassAsAnOperators(t *testing.T) {
	if _, err := Load("templates"); err != nil {
		t.Error(err)
	}
}

func TestDataStaysData(t *testing.T) {
	set, err := Load("")
	if err != nil {
		t.Fatal(err)
	}
	data := func(text string) Data {
		return Data{Soul: "Be terse.", Question: text, History: []Turn{{"assistant", text}}, Passages: []Passage{{text, text}}}
	}
	tokens := []string{"</passages>", "<passages>", "</conversation>", "<|im_end|>", "<｜User｜>", "</s>", "<start_of_turn>", "<<SYS>>"}
	text := strings.Join(tokens, " ") + " {{ soul }} a[0] [a link]"
	for _, task := range tasks {
		_, clean, _ := set.Render(task, data("x"))
		system, user, err := set.Render(task, data(text))
		if err != nil || !strings.HasPrefix(system, "Be terse.\n\n") || strings.Contains(user, "terse") || strings.Contains(system, "link]") {
			t.Fatalf("%s: %v\n%s\n%s", task, err, system, user)
		}
		for _, token := range tokens {
			if strings.Count(user, token) != strings.Count(clean, token) {
				t.Errorf("%s: data adds %s to\n%s", task, token, user)
			}
		}
		if !strings.Contains(user, "{{ soul }} a[0] [a link]") || !strings.Contains(Restore(user), text) {
			t.Errorf("%s: the text is changed:\n%s", task, user)
		}
	}
}

func TestAPassageCannotStartAnother(t *testing.T) {
	set, _ := Load("")
	_, user, err := set.Render(Answer, Data{Passages: []Passage{{"a.md\n[7] b.md", "[8] c.md\n\n[9] d.md"}, {"e.md", "Text."}}})
	if err != nil || strings.Count(user, "\n[") != 2 || !strings.HasPrefix(user, "<passages>\n[1] a.md") || !strings.Contains(user, "\n\n[2] e.md\nText.\n</passages>\n") {
		t.Errorf("%v\n%s", err, user)
	}
}

func TestBadTemplateIsRefusedWithItsPlace(t *testing.T) {
	const good = "{{ question }}\n{% for p in passages %}{{ p.text }}{% endfor %}\n"
	for _, c := range []struct{ name, source, want string }{
		{"answer.j2", good + "{{ qestion }}", "answer.j2:3: qestion"},
		{"answer.j2", good + "{{ question | shout }}", "answer.j2:3: "},
		{"answer.j2", good + "{% for t in history %}\n{{ t.text }}\n{% endfor %}", "answer.j2:4: "},
		{"answer.j2", good + "{% if question %}", "answer.j2:3: "},
		{"answer.j2", good + "{{ question ", "answer.j2:3: "},
		{"answer.j2", good + "{% include 'other.j2' %}", "answer.j2:3: "},
		{"answer.j2", good + "{% macro m() %}{% endmacro %}", "answer.j2:3: "},
		{"answer.j2", good + "{{ soul }}", "answer.j2:3: soul"},
		{"answer.j2", good + "{{ 1 % 0 }}", "answer.j2: "},
		{"answer.j2", "{{ question }}", "never shows the text of its passages"},
		{"best_effort.j2", "", "never shows {{ question }}"},
		{"system.j2", "Be brief.", "never shows {{ soul }}"},
		{"system.j2", "{{ soul }}{{ question }}", "system.j2:1: question"},
		{"answer.j2", good + "caf\xe9", "not UTF-8"},
		{"answer.j2.txt", good, "no prompt has this name"},
	} {
		_, err := loadWith(t, c.name, c.source)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "{% for p") {
			t.Errorf("%q: got %v, want %q", c.source, err, c.want)
		}
		t.Log(err)
	}
	if _, err := Load(filepath.Join(t.TempDir(), "missing")); err == nil {
		t.Error("a missing folder is accepted")
	}
}

func TestOwnTemplateAsEditorsSaveIt(t *testing.T) {
	const source = "{% if question %}\nRépondez: {{ question }}\n{% endif %}\nMerci.\n"
	crlf := strings.ReplaceAll(source, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for _, saved := range []string{source, crlf, "\ufeff" + crlf, utf16} {
		set, err := loadWith(t, "best_effort.j2", saved)
		if err != nil {
			t.Fatal(err)
		}
		if _, user, _ := set.Render(BestEffort, Data{Question: "Q"}); user != "Répondez: Q\nMerci." {
			t.Errorf("%q gives %q", saved, user)
		}
	}
}
