package rank

import (
	"testing"
	"time"
)

func TestFindPeriod(t *testing.T) {
	now := time.Date(2025, 3, 12, 15, 0, 0, 0, time.FixedZone("east", 11*3600)) // a Wednesday
	for text, want := range map[string]string{
		"what broke yesterday?":     "11 March 2025",
		"meetings this week":        "10 March 2025 to 12 March 2025",
		"meetings last week":        "3 March 2025 to 12 March 2025",
		"bills last month":          "1 February 2025 to 28 February 2025",
		"trips last year":           "1 January 2024 to 31 December 2024",
		"in the last three days":    "9 March 2025 to 12 March 2025",
		"the past 2 weeks":          "26 February 2025 to 12 March 2025",
		"decided in february 2024":  "1 February 2024 to 29 February 2024",
		"decided in Sept. 2023":     "1 September 2023 to 30 September 2023",
		"on 5th of May 2020":        "5 May 2020",
		"on May 5, 2020":            "5 May 2020",
		"on 2020-05-05":             "5 May 2020",
		"during 2019":               "1 January 2019 to 31 December 2019",
		"since June 2021":           "1 June 2021 or later",
		"after 2021":                "1 January 2022 or later",
		"before 2021-06":            "before 1 June 2021",
		"on the 22nd of December":   "22 December 2024",
		"in March":                  "1 March 2025 to 31 March 2025",
		"in November?":              "1 November 2024 to 30 November 2024",
		"in March 1848":             "",
		"in marketing":              "",
		"on 2021-02-30":             "",
		"the last day of the trial": "",
		"who ruled in 1648":         "",
		"does it listen on 2019":    "",
		"is it in 2048 bits":        "",
	} {
		got := ""
		if p := findPeriod(text, now); p != nil {
			got = p.String()
		}
		if got != want {
			t.Errorf("%q means %q, want %q", text, got, want)
		}
	}
}

func FuzzFindPeriod(f *testing.F) {
	f.Add("on 31st of Feb. 2020, or the past 999 years")
	f.Fuzz(func(t *testing.T, text string) {
		if p := findPeriod(text, time.Date(2025, 3, 12, 0, 0, 0, 0, time.UTC)); p != nil && !p.from.Before(p.to) {
			t.Fatalf("%q means nothing: %v", text, p)
		}
	})
}
