package memory

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/proposal"
	"github.com/sluice/sluice/internal/store"
)

// maxEpisodes bounds the table, however busy the time that episodes are kept for.
const maxEpisodes = 10_000

// Remember keeps an episode for a question whose audit record is durable, and drops
// the episodes that are too old or too many. It does nothing if episodes are off.
func (m *Memory) Remember(ctx context.Context, question string, r *client.QueryResponse) error {
	if m == nil || !m.config.Episodes.Enabled {
		return nil
	}
	if err := m.Book.Present(); err != nil {
		return err
	}
	var raw *string
	if m.config.Episodes.StoreRawQuery {
		raw = &question
	}
	var top *float64
	if len(r.Sources) > 0 {
		top = &r.Sources[0].Score
	}
	summary := fmt.Sprintf("%.*s", m.config.Episodes.MaxAnswerSummaryChars, r.Answer)
	return store.Write(ctx, m.db, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO episodes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 'query', ?);
			DELETE FROM episodes WHERE id <= last_insert_rowid() - ? OR created_at < ?`,
			m.Book.Log.Fingerprint(question).String(), raw, summary, r.ModelUsed, top, r.RetrievalMode, r.HitCount, proposal.Now(),
			maxEpisodes, m.oldest())
		return err
	})
}

// oldest is the time of the oldest episode that is still kept.
func (m *Memory) oldest() string {
	return time.Now().UTC().AddDate(0, 0, -m.config.Episodes.TTLDays).Format(time.RFC3339)
}

// Episodes lists the episodes, newest first. A question shows only while the
// config says to keep questions.
func (m *Memory) Episodes(ctx context.Context, page client.Page) ([]client.Episode, error) {
	return proposal.Rows(ctx, m.db, func(rows *sql.Rows) (e client.Episode, err error) {
		err = rows.Scan(&e.ID, &e.QueryHash, &e.RawQuery, &e.AnswerSummary, &e.ModelUsed, &e.TopScore, &e.RetrievalMode, &e.HitCount, &e.SourceTag, &e.CreatedAt)
		return e, err
	}, `SELECT id, query_hash, iif(?, raw_query, NULL), answer_summary, model_used, top_score, retrieval_mode, hit_count, source_tag, created_at
		FROM episodes WHERE created_at >= ? ORDER BY id DESC LIMIT ? OFFSET ?`, m.config.Episodes.StoreRawQuery, m.oldest(), page.Limit, page.Offset)
}
