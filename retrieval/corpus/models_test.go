package corpus

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/sluice/sluice/internal/hub"
	"github.com/sluice/sluice/internal/testenv"
	"github.com/sluice/sluice/retrieval"
)

var household = map[string]string{
	"car.md":       "# Car\n\nThe estate car is insured with Northgate Mutual. The policy costs 410 a year.\n\n## Tyres\n\nWinter tyres go on in November.\n",
	"piano.md":     "# Piano\n\nThe piano is tuned twice a year. A tuning costs 85.\n",
	"router.md":    "# Router\n\nTo reset the router, run:\n\n```sh\nnetctl reset --all\n```\n\nIt takes a minute.\n",
	"jam.md":       "# Jam\n\nFor quince jam you need:\n\n- two kilos of quinces\n- one lemon\n\nIt keeps a year.\n",
	"dog.md":       "Bruno must not eat grapes, because they poison dogs.\n",
	"Loft plan.md": "---\naliases: [Operation Heron]\n---\nInsulate before winter.\n",
	"versions.md":  "Firmware 4.12.1 fixed the doorbell.\n",
	"older.md":     "Firmware 4.1.12 fixed the thermostat.\n",
	"env.md":       "Set `retry_max_wait` to nine.\n",
	"prose.md":     "Wait a while and retry, three times at the max.\n",
	"sextant.md":   "The sextant needs recalibration after a voyage.\n",
}

// answer returns the source and words of the answer, or nothing for a miss.
func answer(r retrieval.Result) (source, words string) {
	if r.Evidence < retrieval.Threshold {
		return "", ""
	}
	return r.Chunks[r.Quotes[0].Chunk].Source, r.Quotes[0].Plain
}

func TestAnswersInEnglish(t *testing.T) {
	f := start(t, Options{Models: testenv.Hub(t, hub.Embedder, hub.Reranker)}, household)
	const story = "We had people round at the weekend and it got me going through the paperwork, which I never enjoy. "
	for _, c := range []struct{ question, before, source, words string }{
		{"Who insures the car?", "", "car.md", "Northgate Mutual"},
		{"winter tyres", "", "car.md", "November"},
		{"What fruit is toxic to dogs?", "", "dog.md", "grapes"},
		{"How do I reset the router?", "", "router.md", "run:\nnetctl reset --all"},
		{"What do I need for quince jam?", "", "jam.md", "quinces\none lemon"},
		{"Operation Heron", "", "Loft plan.md", ""},
		{`"4.1.12"`, "", "older.md", "thermostat"},
		{"retry_max_wait", "", "env.md", "nine"},
		{"sextant recalibartion", "", "sextant.md", "voyage"},
		{story + "How often is the piano tuned? Any ideas?", "", "piano.md", "twice"},
		{strings.ToLower(strings.Trim(story, ". ")) + " so anyway when do the winter tyres go on no hurry with this", "", "car.md", "November"},
		{"How much does it cost?", "How often is the piano tuned?", "piano.md", "85"},
		{"How much does it cost?", "Who insures the estate car?", "car.md", "410"},
		{"When do winter tyres go on?", "How often is the piano tuned?", "car.md", "November"},

		{"What is the capital of Peru?", "", "", ""},
		{"What is the capital of Peru?", "How often is the piano tuned?", "", ""},
		{"Who built the piano's factory in Leipzig?", "", "", ""},
		{story + "When does my passport expire?", "", "", ""},
		{"qwzx vbnmk plorf", "", "", ""},
		{"the of and", "", "", ""},
		{"???", "", "", ""},
	} {
		q := retrieval.Query{Text: c.question, Quote: true}
		if c.before != "" {
			q.History = []retrieval.Turn{{Role: "user", Content: c.before}, {Role: "assistant", Content: "Here you are."}}
		}
		r := f.find(q)
		if source, words := answer(r); source != c.source || !strings.Contains(words, c.words) {
			t.Errorf("%q after %q: %q from %q at %.2f, want %q from %q", c.question, c.before, words, source, r.Evidence, c.words, c.source)
		}
	}
	for _, mode := range []retrieval.Mode{retrieval.Hybrid, retrieval.Semantic, retrieval.Keyword} {
		if r := f.find(retrieval.Query{Text: "piano", Mode: mode}); r.Mode != mode || r.Chunks[0].Source != "piano.md" || len(r.Notices) > 0 {
			t.Errorf("mode %s gave %+v", mode, r)
		}
	}
}

func TestAFolderThatMixesLanguages(t *testing.T) {
	f := start(t, Options{Models: testenv.Hub(t, hub.Embedder, hub.Reranker, hub.Multilingual)}, map[string]string{
		"en.md": "The library closes at six on Fridays.",
		"de.md": "Die Mülltonnen werden jeden Dienstag am frühen Morgen geleert.",
		"fr.md": "La boulangerie est fermée le lundi et pendant tout le mois d'août.",
		"ru.md": "Ключи от гаража лежат в верхнем ящике стола.",
		"ar.md": "موعد طبيب الأسنان يوم الخميس في الساعة العاشرة.",
		"hi.md": "बिजली का बिल हर महीने की पाँच तारीख को आता है।",
		"zh.md": "冰箱的保修期是三年，发票放在抽屉里。",
		"ja.md": "図書館の本は二週間まで借りられます。",
		"th.md": "รถไฟไปเชียงใหม่ออกเวลาหกโมงเย็น",
		"ko.md": norm.NFD.String("수영장은 매주 월요일에 문을 닫습니다."),
	})
	for question, want := range map[string]string{
		"When does the library close?":         "en.md",
		"Wann wird die Mülltonne geleert?":     "de.md",
		"Quand la boulangerie est-elle fermee": "fr.md",
		"Где лежит ключ от гаража?":            "ru.md",
		"متى موعد طبيب الأسنان؟":               "ar.md",
		"बिजली का बिल कब आता है?":              "hi.md",
		"冰箱保修期多久？":                             "zh.md",
		"図書館の本はいつまで借りられますか":                    "ja.md",
		"รถไฟไปเชียงใหม่ออกกี่โมง":             "th.md",
		"수영장은 언제 문을 닫나요?":                      "ko.md",
		"Where are the garage keys?":           "ru.md",
		"Wer hat den Kölner Dom gebaut?":       "",
		"谁发明了电话？":                              "",
		"Сколько стоит билет в театр?":         "",
	} {
		r := f.ask(question)
		if got, _ := answer(r); got != want {
			t.Errorf("%q was answered from %q at %.2f (%v), want %q", question, got, r.Evidence, sources(r), want)
		}
	}
}

func TestAModelWhoseFileChangesIsLoadedAgain(t *testing.T) {
	models := t.TempDir()
	for _, m := range []hub.Model{hub.Embedder, hub.Reranker} {
		from, to := testenv.Model(t, m), filepath.Join(models, m.Name())
		check(t, os.Mkdir(to, 0o700))
		for _, name := range []string{"config.json", "tokenizer.json", "model.safetensors"} {
			data, err := os.ReadFile(filepath.Join(from, name))
			check(t, err)
			check(t, os.WriteFile(filepath.Join(to, name), data, 0o600))
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	f := start(t, Options{Models: hub.Hub{Dir: models}}, household)
	then := time.Now().Add(-time.Hour)
	check(t, os.Chtimes(filepath.Join(models, hub.Embedder.Name(), "model.safetensors"), then, then))
	f.ask("piano") // by keyword, if the model is slow to come back
	f.settle()
	if r := f.ask("piano"); r.Mode != retrieval.Hybrid || len(r.Notices) > 0 {
		t.Errorf("mode %s, notices %v", r.Mode, r.Notices)
	}
}
