package memory

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"

	"github.com/sluice/sluice/client"
)

//go:embed export.html
var exportPage string

const exportStyle = `body{font:16px/1.5 system-ui,sans-serif;max-width:46em;margin:2em auto;padding:0 1em}` +
	`article{border-top:1px solid #8886;padding:.5em 0}p{margin:.3em 0;white-space:pre-wrap;overflow-wrap:anywhere}small{opacity:.7}`

// ExportPolicy is the export's Content-Security-Policy. It allows the page's own
// style and nothing else. The page repeats it, for when it is opened from a file.
func ExportPolicy() string {
	sum := sha256.Sum256([]byte(exportStyle))
	return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'; base-uri 'none'; form-action 'none'"
}

// Export returns every active fact and every episode as one web page.
func (m *Memory) Export(ctx context.Context) ([]byte, error) {
	everything := client.Page{Limit: -1} // to SQLite, no limit
	facts, err := m.Facts(ctx, everything)
	if err != nil {
		return nil, err
	}
	episodes, err := m.Episodes(ctx, everything)
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	err = template.Must(template.New("export").Parse(exportPage)).Execute(&page, map[string]any{
		"Policy": ExportPolicy(), "Style": template.CSS(exportStyle), "Facts": facts, "Episodes": episodes,
	})
	return page.Bytes(), err
}
