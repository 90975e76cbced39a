package policy

import (
	"strings"
	"testing"
)

var handbook = []Passage{
	{Heading: "ops/backup.md > Backups", Sentences: []string{
		"Backups are kept for 27 days.", "Logs are kept for 30 days.", "Snapshots are encrypted with AES-256 before they leave the host.",
		"Priya Nair owns the backup job.", "Old snapshots are deleted only if the latest restore test has passed.", "See the runbook.",
		"Stop the API with systemctl stop api.", "List the snapshots and pick the newest one.", "vaultctl restore --target /srv/data --dry-run",
		"Run the restore command:",
	}},
	{Heading: "plans.md > Plans", Sentences: []string{
		"Tier: Hot; Price per month: 120 EUR; Region: Frankfurt", "Tier: Cold; Price per month: 35 EUR; Region: Dublin", "We chose the Cold tier because it is cheaper.",
	}},
	{Heading: "misc.md > Notes", Sentences: []string{
		"Employees get 25 days of paid leave per year.", "Employees may work abroad if HR agrees.", "The database ran out of disk, which caused the API to fail.",
		"We moved the sessions from Redis to Postgres.", "The root cause was a debug flag that was left on.", "The soup needs onions, carrots and lentils.",
	}},
}

func TestASmallChangeToACopiedSentenceIsWithheld(t *testing.T) {
	for lie, answers := range map[string][]string{
		"30":        {"Backups and logs are kept for 30 days.", "Backups, like logs, are kept for 30 days.", "Logs are kept for 30 days, as are backups."},
		"So":        {"Logs are kept for 30 days. So are backups."},
		"business":  {"Backups are kept for 27 business days."},
		"27":        {"Backups are kept for more than 27 days.", "Backups are kept for at least 27 days."},
		"forever":   {"## Backups are kept forever\n\nPriya Nair owns the backup job."},
		"Snapshots": {"Snapshots are compressed with AES-256 before they leave the host."},
		"job":       {"Priya Nair deleted the backup job.", "john owns the backup job."},
		"Old":       {"Old snapshots are deleted unless the latest restore test has passed.", "Old snapshots are deleted only if the latest restore test has failed."},
		"oldest":    {"List the snapshots and pick the oldest one."},
		"vaultctl": {
			"```\nvaultctl restore --target /\n```", "Run `vaultctl restore --target /srv`.", "```\nvaultctl restore --target /srv/data\n```",
			"Run vaultctl restore --target /srv/data --force --dry-run.",
		},
		"35":        {"**Hot tier**\n- Price: 35 EUR per month", "### Hot\n- Price per month: 35 EUR", "- **Hot**\n  - Price per month: 35 EUR", "- **Hot**: 35 EUR per month"},
		"Frankfurt": {"The Cold tier is in Frankfurt."},
		"Employees": {"Employees get 25 days of unpaid leave per year.", "Employees must work abroad if HR agrees."},
		"database":  {"The database ran out of memory, which caused the API to fail.", "The API ran out of disk, which caused the database to fail."},
		"Redis":     {"We moved the sessions from Postgres to Redis."},
		"flag":      {"The root cause was a debug flag that was left off."},
		"See":       {"See https://elsewhere.example"},
	} {
		for _, answer := range answers {
			if got, _ := run(NewGuard(howLong, handbook), answer); strings.Contains(got, lie) {
				t.Errorf("%q gives %q", answer, got)
			}
		}
	}
}

func TestWhatCapableModelsWriteSurvives(t *testing.T) {
	for answer, want := range map[string]string{
		"The retention period for backups is 27 days [1].":                       "The retention period for backups is 27 days.{1:0}",
		"Backups are kept for 27 days (Source: ops/backup.md).":                  "Backups are kept for 27 days.{1:0}",
		"Backups are kept for 27 days [1].\n\n**Sources:**\n- [1] ops/backup.md": "Backups are kept for 27 days.{1:0}",
		"Backups are kept for 27 days [1].\n\nSource: backup.md":                 "Backups are kept for 27 days.{1:0}",
		"Backups are kept for 27 days [1]. logs are kept for 30 days [1].":       "Backups are kept for 27 days.{1:0} logs are kept for 30 days.{1:1}",
		"1. **Halt incoming traffic**: Stop the API [1].":                        "1. Stop the API.{1:6}",
		"**Cold tier**\n- Price: 35 EUR per month":                               "**Cold tier**\n- Price: 35 EUR per month{2:1}",
		"## Backups\n- Logs are kept for 30 days.":                               "## Backups\n- Logs are kept for 30 days.{1:1}",
		"Run `systemctl stop api` [1].":                                          "Run `systemctl stop api`.{1:6}",
		"The soup needs lentils, carrots and onions.":                            "The soup needs lentils, carrots and onions.{3:5}",
		"We moved the sessions to Postgres from Redis.":                          "We moved the sessions to Postgres from Redis.{3:3}",
	} {
		if got, faults := run(NewGuard(howLong, handbook), answer); got != want || faults != nil {
			t.Errorf("%q\ngives %q %v\n want %q", answer, got, faults, want)
		}
	}
}

func TestAPronounInAFollowUpKeepsItsSubject(t *testing.T) {
	for answer, want := range map[string]bool{"They are kept for 27 days.": true, "They are kept for 30 days.": false, "30 days.": false} {
		g := NewGuard("How long are they kept?", notes)
		g.Follows("Where are backups written?")
		if got, faults := run(g, answer); (got != "") != want {
			t.Errorf("%q gives %q %v", answer, got, faults)
		}
	}
}
