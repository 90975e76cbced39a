package convert

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime/debug"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/sluice/sluice/retrieval/markdown"
)

// PDFium, the reader in Chrome, runs as WebAssembly. So it needs no system
// library, sees no file or network, and can be stopped.
const (
	pdfTime   = 2 * time.Minute // for one file
	pdfMemory = 512 << 20       // for one file
	// pdfIdle is how long the compiled reader is kept. Compiling takes seconds,
	// but most folders' PDFs seldom change.
	pdfIdle = 30 * time.Second
)

// engine reads one PDF at a time, each in a fresh sandbox.
var engine struct {
	sync.Mutex
	pool pdfium.Pool
	stop context.CancelFunc // interrupts the pool for good
	idle *time.Timer
}

func startEngine() error {
	ctx, stop := context.WithCancel(context.Background())
	pool, err := webassembly.Init(webassembly.Config{
		Context:  ctx,
		MaxTotal: 1,
		FSConfig: wazero.NewFSConfig(), // the default is the whole disk
		Stdout:   io.Discard,
		Stderr:   io.Discard,
		RuntimeConfig: wazero.NewRuntimeConfig().
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithMemoryLimitPages(pdfMemory >> 16).
			WithCloseOnContextDone(true),
	})
	if err != nil {
		stop()
		return err
	}
	debug.FreeOSMemory() // the compiler's garbage
	engine.pool, engine.stop = pool, stop
	engine.idle = time.AfterFunc(pdfIdle, func() {
		engine.Lock()
		defer engine.Unlock()
		if engine.pool == pool {
			stopEngine()
		}
	})
	return nil
}

func stopEngine() {
	engine.idle.Stop()
	engine.stop()
	engine.pool.Close()
	engine.pool, engine.idle = nil, nil
	debug.FreeOSMemory()
}

// pdfPages returns the text of a PDF, or gives up after limit.
func pdfPages(raw []byte, limit time.Duration) (pages []page, err error) {
	if !bytes.Contains(raw[:min(len(raw), 1028)], []byte("%PDF")) {
		return nil, errors.New("it is not a PDF; export it again, or correct its extension")
	}
	engine.Lock()
	defer engine.Unlock()
	if engine.pool == nil {
		if err := startEngine(); err != nil {
			return nil, fmt.Errorf("the PDF reader did not start (%w); save the file as text", err)
		}
	}
	engine.idle.Stop()
	watchdog := time.AfterFunc(limit, engine.stop)
	defer func() {
		if watchdog.Stop() {
			engine.idle.Reset(pdfIdle)
			return
		}
		stopEngine()
		pages, err = nil, fmt.Errorf("it took more than %v to read; split it, or print it to a new PDF", limit)
	}()

	pages, err = extract(raw)
	switch {
	case errors.Is(err, pdferrors.ErrPassword), errors.Is(err, pdferrors.ErrSecurity):
		return nil, errors.New("it is encrypted; save a copy without the password")
	case err != nil && !errors.Is(err, markdown.ErrTooLong):
		return nil, fmt.Errorf("it is damaged, or needs more than %d MiB to read; print it to a new PDF", pdfMemory>>20)
	}
	return pages, err
}

func extract(raw []byte) ([]page, error) {
	lib, err := engine.pool.GetInstanceWithContext(context.Background())
	if err != nil {
		return nil, err
	}
	defer lib.Close()
	doc, err := lib.OpenDocument(&requests.OpenDocument{FileReader: bytes.NewReader(raw), FileReaderSize: int64(len(raw))})
	if err != nil {
		return nil, err
	}
	count, err := lib.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: doc.Document})
	if err != nil {
		return nil, err
	}
	var pages []page
	size := 0
	for i := range count.PageCount {
		p, err := extractPage(lib, requests.Page{ByIndex: &requests.PageByIndex{Document: doc.Document, Index: i}})
		if err != nil {
			return nil, err
		}
		for _, l := range p.lines {
			size += len(l.text) + 1
		}
		if size > markdown.MaxBytes {
			return nil, markdown.ErrTooLong
		}
		pages = append(pages, p)
	}
	return pages, nil
}

func extractPage(lib pdfium.Pdfium, which requests.Page) (page, error) {
	loaded, err := lib.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: which})
	if err != nil {
		return page{}, err
	}
	t := textPage{lib: lib, ref: loaded.TextPage}
	p, err := t.read()
	if err != nil {
		return p, err
	}
	if _, err := lib.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: t.ref}); err != nil || p.unread || len(p.lines) > 2 {
		return p, err
	}
	p.unread, err = isPicture(lib, which, len(p.lines) == 0) // a scan may bear a stamp or a page number
	return p, err
}

// isPicture tells a scanned page, or one whose letters are drawn as shapes, from a blank one.
func isPicture(lib pdfium.Pdfium, which requests.Page, wordless bool) (bool, error) {
	const few = 10          // objects
	const large = 300 * 400 // square points: a quarter of a sheet
	objects, err := lib.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: which})
	if err != nil || objects.Count > few {
		return wordless, err
	}
	for i := range objects.Count {
		object, err := lib.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: which, Index: i})
		if err != nil {
			return false, err
		}
		kind, err1 := lib.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object.PageObject})
		box, err2 := lib.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object.PageObject})
		if err := errors.Join(err1, err2); err != nil {
			return false, err
		}
		image := kind.Type == enums.FPDF_PAGEOBJ_IMAGE
		if wordless && (image || kind.Type == enums.FPDF_PAGEOBJ_FORM) || image && (box.Right-box.Left)*(box.Top-box.Bottom) > large {
			return true, nil
		}
	}
	return false, nil
}

type textPage struct {
	lib pdfium.Pdfium
	ref references.FPDF_TEXTPAGE
}

func (t textPage) read() (page, error) {
	var p page
	count, err := t.lib.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: t.ref})
	if err != nil {
		return p, err
	}
	var units []uint16
	var marks []int // the indexes of the line's visible characters
	lost := 0
	for i := 0; i <= count.Count; i++ {
		r := '\n'
		if i < count.Count {
			char, err := t.lib.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: t.ref, Index: i})
			if err != nil {
				return p, err
			}
			r = rune(char.Unicode)
		}
		switch {
		case r == '\n' && len(marks) > 0:
			l, legible, err := t.line(marks)
			if err != nil {
				return p, err
			}
			if l.text = strings.TrimSpace(string(utf16.Decode(units))); legible {
				p.lines = append(p.lines, l)
			} else {
				lost += len(marks)
			}
			units, marks = units[:0], marks[:0]
		case unicode.IsSpace(r):
			units = append(units, ' ')
		case utf16.IsSurrogate(r):
			units, marks = append(units, uint16(r)), append(marks, i)
		case r == wrapHyphen || unicode.IsGraphic(r) || unicode.Is(unicode.Join_Control, r):
			units, marks = utf16.AppendRune(units, r), append(marks, i)
		default:
			marks = append(marks, i)
		}
	}
	p.unread = lost*10 > count.Count // less is a formula or an ornament
	return p, nil
}

// line measures the line that has the given characters. It is not legible if
// its font does not say which letters the shapes stand for.
func (t textPage) line(marks []int) (l line, legible bool, err error) {
	middle := marks[len(marks)/2]
	size, err1 := t.lib.FPDFText_GetFontSize(&requests.FPDFText_GetFontSize{TextPage: t.ref, Index: middle})
	scale, err2 := t.lib.FPDFText_GetMatrix(&requests.FPDFText_GetMatrix{TextPage: t.ref, Index: middle})
	first, err3 := t.lib.FPDFText_GetCharOrigin(&requests.FPDFText_GetCharOrigin{TextPage: t.ref, Index: marks[0]})
	last, err4 := t.lib.FPDFText_GetCharOrigin(&requests.FPDFText_GetCharOrigin{TextPage: t.ref, Index: marks[len(marks)-1]})
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return l, false, err
	}
	l.size = int(math.Round(size.FontSize * math.Hypot(float64(scale.Matrix.C), float64(scale.Matrix.D))))
	l.top, l.bottom = first.Y, last.Y
	const samples = 8
	unmapped := 0
	for i := range samples {
		char, err := t.lib.FPDFText_HasUnicodeMapError(&requests.FPDFText_HasUnicodeMapError{TextPage: t.ref, Index: marks[len(marks)*i/samples]})
		if err != nil {
			return l, false, err
		}
		if char.HasUnicodeMapError {
			unmapped++
		}
	}
	return l, unmapped <= samples/2, nil
}
