package store

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"sandbox/core"
)

// searchBatch is about how much content one statement of a search reads.
const searchBatch = 1 << 20

const artifactsOfKind = " FROM artifacts WHERE owner = ?1 AND ?2 IN ('', type) AND ?3 IN ('', language)"

func (s artifacts) List(ctx context.Context, owner core.Caller, q core.ArtifactQuery) (page []core.Artifact, total int, err error) {
	args := []any{ownerKey(owner), strings.ToLower(q.Type), strings.ToLower(q.Language)}
	if q.Limit <= 0 {
		q.Limit = maxArtifacts
	}
	if q.Search != "" {
		found, err := s.search(ctx, searchWords(q.Search), args)
		page = found[min(max(q.Offset, 0), len(found)):]
		return page[:min(q.Limit, len(page))], len(found), err
	}
	err = s.readBulky(ctx, func(db *sql.DB) error {
		if err := db.QueryRowContext(ctx, "SELECT count(*)"+artifactsOfKind, args...).Scan(&total); err != nil {
			return err
		}
		page, err = queryAll(ctx, db, scanArtifact, "SELECT "+artifactColumns+", ''"+artifactsOfKind+" ORDER BY updated DESC LIMIT ?4 OFFSET ?5", append(args, q.Limit, q.Offset)...)
		return err
	})
	return page, total, err
}

// maxSearchWords bounds how often a search reads each text. A longer query is a pasted passage, and is looked for whole.
const maxSearchWords = 16

func searchWords(query string) []string {
	query = strings.ToLower(query)
	if words := strings.Fields(query); len(words) <= maxSearchWords {
		return words
	}
	return []string{query}
}

// search reads the library in small batches and compares the text outside the database. One long statement would
// occupy a connection, and would make every write wait for it.
func (s artifacts) search(ctx context.Context, words []string, args []any) ([]core.Artifact, error) {
	batches, err := s.searchBatches(ctx, args)
	if err != nil {
		return nil, err
	}
	found := []core.Artifact{}
	for _, ids := range batches {
		var batch []core.Artifact
		if err := s.readBulky(ctx, func(db *sql.DB) (err error) {
			// CROSS JOIN makes SQLite look each id up, where it might otherwise scan the owner's whole library.
			batch, err = queryAll(ctx, db, scanArtifact, "SELECT "+artifactColumns+", content"+
				" FROM (SELECT value FROM json_each(?)) CROSS JOIN artifacts ON id = value", toJSON(ids))
			return err
		}); err != nil {
			return nil, err
		}
		for _, a := range batch {
			text := strings.ToLower(a.Title + "\n" + a.Content)
			if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
				a.Content = ""
				found = append(found, a)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b core.Artifact) int { return b.Updated.Compare(a.Updated) })
	return found, nil
}

// searchBatches groups the ids of the artifacts to search.
func (s artifacts) searchBatches(ctx context.Context, args []any) (batches [][]string, err error) {
	type sized struct {
		id   string
		size int
	}
	var all []sized
	err = s.readBulky(ctx, func(db *sql.DB) error {
		all, err = queryAll(ctx, db, func(row scanner) (a sized, err error) {
			err = row.Scan(&a.id, &a.size)
			return a, err
		}, "SELECT id, size"+artifactsOfKind, args...)
		return err
	})
	size := searchBatch
	for _, a := range all {
		if size >= searchBatch {
			batches, size = append(batches, nil), 0
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], a.id)
		size += a.size + maxTitle
	}
	return batches, err
}
