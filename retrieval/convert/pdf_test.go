package convert

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

// pdf writes a document with one content stream a page. Font F is Helvetica,
// and nothing says which letters font G draws.
func pdf(trailer string, pages ...string) []byte {
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", ""}
	kids := ""
	for _, content := range pages {
		kids += fmt.Sprintf("%d 0 R ", len(objects)+1)
		objects = append(objects,
			fmt.Sprintf(`<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents %d 0 R/Resources<</Font<<
/F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>
/G<</Type/Font/Subtype/Type0/BaseFont/X/Encoding/Identity-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType2/BaseFont/X>>]>>>>>>>>`, len(objects)+2),
			fmt.Sprintf("<</Length %d>>stream\n%s\nendstream", len(content), content))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Kids[%s]/Count %d>>", kids, len(pages))
	file, table := "%PDF-1.4\n", "0000000000 65535 f \n"
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(nil, "%sxref\n0 %d\n%strailer<</Size %[2]d/Root 1 0 R%[4]s>>\nstartxref\n%d\n%%%%EOF\n", file, len(objects)+1, table, trailer, len(file))
}

// typeset sets lines in 10 points, or in 16 after "# ".
func typeset(lines ...string) string {
	content := "BT 72 720 Td "
	for _, line := range lines {
		size := 10
		if heading, ok := strings.CutPrefix(line, "# "); ok {
			line, size = heading, 16
		}
		content += fmt.Sprintf("/F %d Tf 0 %g Td (%s) Tj ", size, -1.2*float64(size), line)
	}
	return content + "ET"
}

const (
	scanned   = "q 500 0 0 700 50 50 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q"
	illegible = "BT /G 10 Tf 72 700 Td <00410052004300540045> Tj ET"
)

func TestPDF(t *testing.T) {
	raw := pdf("",
		typeset("# Boiler",
			`The boiler in the caf\351 is serviced every autumn by Doctor`,
			"Watson, who signs the book and then leaves us with a first-",
			"class certificate. Pay him.",
			"Bleed the radiators",
			"Contents . . . . . . . . 4"),
		"",
		typeset("The flue is swept in May.", "# Garden", "Sow in April."))
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			note := wantOutline(t, "a.PDF", raw,
				"1 [Boiler] The boiler in the café is serviced every autumn by Doctor Watson, who signs the book and then leaves us with a first-class certificate."+
					" ¦ Pay him. ¦ Bleed the radiators ¦ Contents 4\n3 [Boiler] The flue is swept in May.\n3 [Garden] Sow in April.")
			if note.Unread != "" {
				t.Errorf("a blank page is reported: %s", note.Unread)
			}
		})
	}
	wg.Wait()

	wantOutline(t, "table.pdf", pdf("", typeset(
		"Turn the filter to the left and lift it out, and then rinse it under the tap once", "a week.",
		"Code Meaning", "E14 No water", "E15 Water in the base tray", "E24 Drain hose blocked")),
		"1 [] Turn the filter to the left and lift it out, and then rinse it under the tap once a week."+
			" ¦ Code Meaning ¦ E14 No water ¦ E15 Water in the base tray ¦ E24 Drain hose blocked")
	wantOutline(t, "hyphens.pdf", pdf("", typeset("Servicing is yearly, and ser-", "vicing is thor-", "ough.")), "1 [] Servicing is yearly, and servicing is thorough.")
}

func TestUnreadablePDF(t *testing.T) {
	wantError(t, "scan.pdf", pdf("", scanned), "OCR")
	wantError(t, "fonts.pdf", pdf("", illegible), "OCR")
	wantError(t, "text.pdf", []byte("hello"), "not a PDF")
	wantError(t, "cut.pdf", pdf("", typeset("Hello"))[:40], "damaged")
	key := strings.Repeat("k", 32)
	wantError(t, "locked.pdf", pdf("/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O("+key+")/U("+key+")>>", typeset("Hello")), "encrypted")

	note := wantOutline(t, "mixed.pdf", pdf("", typeset("Hello"), scanned+" "+typeset("Stamp"), illegible), "1 [] Hello\n2 [] Stamp")
	if !strings.HasPrefix(note.Unread, "2 of its 3 pages, from page 2,") {
		t.Errorf("unread: %q", note.Unread)
	}
}

func TestSlowPDFIsStopped(t *testing.T) {
	long := pdf("", strings.Repeat(typeset("A line of text."), 50_000))
	if _, err := pdfPages(long, 20*time.Millisecond); err == nil || !strings.Contains(err.Error(), "took more than 20ms") {
		t.Fatal(err)
	}
	wantOutline(t, "next.pdf", pdf("", typeset("Hello")), "1 [] Hello")
}
