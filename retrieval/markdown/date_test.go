package markdown

import (
	"testing"
	"time"
)

func TestFindDate(t *testing.T) {
	for _, source := range []string{
		"2024-03-05.md", "journals/2024_03_05.md", "202403051200 Idea.md", "2024-3-5.md", "2024年3月5日.md",
		"05.03.2024.md", "Protokoll 5.3.2024.docx", "March 5th, 2024.md", "Tuesday, Mar 5 2024.md", "call march-5-2024.md",
		"Daily/March 5, 2024.md", "5 March 2024.md", "05-MAR-2024.pdf", "2024/03/05.md", "2024/03-March/05.md", "2024/March/5.md",
		"2024/03/2024-03-05.md", "2024-03-05 Offsite/agenda.md", "Tuesday, March 5th 2024, 9:15:00 am", "[[2024-03-05]]",
		"2024-03-05T23:30:00-08:00", "Tue, 05 Mar 2024 10:12:01 +0100", "2024/3/5", "20240305",
	} {
		if got := FindDate(source).Format(time.DateOnly); got != "2024-03-05" {
			t.Errorf("%s: %s", source, got)
		}
	}
	for _, source := range []string{
		"03-05-2024.md", "03/05/2024", "{{date}}", "2024-02-30.md", "INC-2041.md", "March 2024.md", "Omar 5 2024.md", "2024 marathon 5.md", "120240305.md",
		"162428-0-349.md", "v1.2.20241.md",
	} {
		if got := FindDate(source); !got.IsZero() {
			t.Errorf("%s: %s", source, got)
		}
	}
}
