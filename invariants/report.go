package invariants

import (
	"encoding/json"
	"io"
	"net/url"
	"path/filepath"
	"strings"
)

// MarshalJSON gives a result as `sluice verify --json` prints it.
func (r Result) MarshalJSON() ([]byte, error) {
	out := struct {
		Name           string   `json:"name"`
		Holds          bool     `json:"holds"`
		Counterexample []string `json:"counterexample"`
		Trace          string   `json:"trace,omitempty"`
		Note           string   `json:"note,omitempty"`
	}{r.Rule.Name, r.Holds, r.Path.Nodes(), r.Path.String(), r.Note}
	var b strings.Builder
	err := newEncoder(&b).Encode(out)
	return []byte(b.String()), err
}

// A Report is the outcome of proving some rules.
type Report struct {
	Results []Result `json:"results"`
	// Limits says what the results do not cover.
	Limits []string `json:"limits,omitempty"`
}

// WriteSARIF writes the report as SARIF 2.1.0, for code scanning. Each broken rule
// is an error at its line of rulesFile, with its path as a code flow. A rule that
// holds has no result, since some viewers show every result as an alert.
func (r Report) WriteSARIF(w io.Writer, rulesFile string) error {
	type object = map[string]any
	text := func(s string) object { return object{"text": s} }
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(rulesFile))}
	if filepath.IsAbs(rulesFile) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	rules, results, notes, described := []object{}, []object{}, []object{}, map[string]bool{}
	for _, limit := range r.Limits {
		notes = append(notes, object{"level": "note", "message": text(limit)})
	}
	for _, result := range r.Results {
		rule := result.Rule
		if !described[rule.Name] {
			described[rule.Name] = true
			rules = append(rules, object{"id": rule.Name, "shortDescription": text(rule.String())})
		}
		if result.Holds {
			if result.Note != "" {
				notes = append(notes, object{"level": "note", "message": text(rule.Name + " holds: " + result.Note)})
			}
			continue
		}
		place := object{"artifactLocation": object{"uri": uri.String()}, "region": object{"startLine": max(rule.Line, 1)}}
		var flow []object
		for _, hop := range result.Path {
			flow = append(flow, object{"location": object{"physicalLocation": place, "message": text(hop.Node)}})
		}
		results = append(results, object{
			"ruleId": rule.Name, "level": "error", "message": text(result.Note + ": " + result.Path.String()),
			"locations": []object{{"physicalLocation": place}},
			"codeFlows": []object{{"threadFlows": []object{{"locations": flow}}}},
		})
	}
	return newEncoder(w).Encode(object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":        object{"driver": object{"name": "sluice verify", "rules": rules}},
			"invocations": []object{{"executionSuccessful": true, "toolExecutionNotifications": notes}},
			"results":     results,
		}},
	})
}

func newEncoder(w io.Writer) *json.Encoder {
	e := json.NewEncoder(w)
	e.SetEscapeHTML(false)
	e.SetIndent("", "  ")
	return e
}
