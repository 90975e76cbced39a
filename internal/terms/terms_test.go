package terms

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

func texts(text string) string {
	var all []string
	for _, t := range Split(nil, text) {
		all = append(all, [...]string{Word: "", Part: "<", Joined: ">"}[t.Kind]+t.Text)
	}
	return strings.Join(all, " ")
}

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		"The Café's menu.":         "the cafe menu",
		"pool_max_size":            "pool max size >poolmaxsize",
		"poolMaxSize":              "poolmaxsize <pool <max <size",
		"HTTPServer URLs":          "httpserver <http <server urls",
		"v3.12.1, not 3.1.12.":     "v3.12.1 <3.12.1 not 3.1.12",
		"12,500 or 1,2":            "12500 or 1 2",
		"4-6 days":                 "4 6 >4-6 days",
		"ns::vector in C++ and C#": "ns vector >nsvector in c++ and c#",
		"don't, l’église":          "don l eglise >leglise",
		"Straße Łódź":              "strasse lodz",
		"co\u00adoperate":          "cooperate",
		"ＡＢＣ ﬁle":                  "abc file",
		"東京都は2020年":                "東 京 >東京 都 >京都 は >都は 2020 年",
		"ที่นี่":                   "ที่ นี่ >ที่นี่",
		"किताबें":                  "किताबें",
		"שָׁלוֹם":                  "שלום",
		"seeds 🌻":                  "seeds 🌻",
		"--- ... ***":              "",
	} {
		if got := texts(text); got != want {
			t.Errorf("Split(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestDecomposedTextGivesTheSameTokens(t *testing.T) {
	for _, text := range []string{"여행 계획", "résumé", "ガイド", "ёлка"} {
		if got, want := texts(norm.NFD.String(text)), texts(text); got != want {
			t.Errorf("decomposed %q gives %q, composed %q", text, got, want)
		}
	}
}

func TestFormsShareAStem(t *testing.T) {
	for _, c := range []struct{ sample, a, b string }{
		{"the pump is in the shed and it works", "renewing", "renewals"},
		{"die Pumpe steht in dem Schuppen und sie läuft", "Häuser", "Haus"},
		{"la pompe est dans le garage et elle marche", "chevaux", "cheval"},
		{"насос стоит в сарае", "книгами", "книга"},
		{"المضخة في المخزن", "الكتاب", "كتاب"},
		{"η αντλία είναι στην αποθήκη", "ανθρώπων", "άνθρωπος"},
	} {
		l := Count(Split(nil, c.sample)).Language(English)
		if a, b := l.Stems(Split(nil, c.a)), l.Stems(Split(nil, c.b)); !slices.Equal(a, b) {
			t.Errorf("%q gives %q, but %q gives %q", c.a, a, c.b, b)
		}
	}
}

func TestLanguage(t *testing.T) {
	german := Count(Split(nil, "Der Zug fährt um acht, und wir sind dann nicht da.")).Language(English)
	if !german.Stop("und") || german.Stop("the") {
		t.Fatalf("German text is taken for language %d", german)
	}
	for _, c := range []struct {
		text           string
		fallback, want Language
	}{
		{"The train leaves at eight, and we will not be there.", german, English},
		{"Fahrplan Sommer", german, german},
		{"Timetable", English, English},
		{strings.Repeat("api.example.com per de en ", 10), English, English},
		{"The α and β chains bind where the γ chain is.", English, English},
		{"用 kubectl 重启这个服务", English, OtherScript},
		{"Chuyến tàu khởi hành lúc tám giờ sáng", English, OtherLatin},
	} {
		if got := Count(Split(nil, c.text)).Language(c.fallback); got != c.want {
			t.Errorf("%q is language %d, want %d", c.text, got, c.want)
		}
	}

	both := English.Set() | german.Set()
	for question, want := range map[string]Language{"Wann fährt Bus 7?": german, "When did the cell die?": English, "bus 7": English} {
		if got := Count(Split(nil, question)).Among(both); got != want {
			t.Errorf("question %q is language %d, want %d", question, got, want)
		}
	}
}

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"a.b_c 1,000.5 C++", "東京\u0301 x\u200d'", "\xff1.", "ǅ'S ⑴"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tokens, normal := Split(nil, text), Normal(text)
		for _, token := range tokens {
			if !strings.HasPrefix(normal[token.Start:], token.Written) || !utf8.ValidString(token.Text) {
				t.Fatalf("token %+v is not in %q", token, normal)
			}
		}
		Count(tokens).Language(English).Stems(tokens)
	})
}
