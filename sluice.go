// Package sluice holds the default configuration. The program is in
// cmd/sluice, and its Go client in client.
package sluice

import _ "embed"

// Defaults is config.yaml: every setting, with its default and its meaning.
//
//go:embed config.yaml
var Defaults string
