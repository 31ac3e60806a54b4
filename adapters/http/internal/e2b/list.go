package e2b

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

const maxPage = 100

// listing is a request for one page of sandboxes.
type listing struct {
	states       []string
	metadata     map[string]string
	template     string
	startedAfter time.Time
	oldestFirst  bool
	limit        int
	// after is the position of the previous page's last sandbox, which may have ended since.
	after string
}

func list(r *compat.Request) error {
	l, err := parseListing(r.URL.Query())
	if err != nil {
		return err
	}
	all, err := r.Client.ListAwake(r.Context())
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(info core.AwakeInfo) bool { return !l.has(info) })
	slices.SortFunc(all, func(a, b core.AwakeInfo) int { return l.compare(position(a), position(b)) })
	if len(all) > l.limit {
		all = all[:l.limit]
		r.Writer.Header().Set("X-Next-Token", position(all[l.limit-1]))
	}
	page := []sandbox{}
	for _, info := range all {
		page = append(page, sandboxOf(info))
	}
	return r.Reply(http.StatusOK, page)
}

// position sorts as text in the order of creation.
func position(info core.AwakeInfo) string {
	return fmt.Sprintf("%020d-%s", info.Started.UnixNano(), info.ID)
}

func (l listing) compare(a, b string) int {
	if l.oldestFirst {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(b, a)
}

func (l listing) has(info core.AwakeInfo) bool {
	for key, want := range l.metadata {
		if value, ok := info.Metadata[key]; !ok || value != want {
			return false
		}
	}
	return (l.states == nil || slices.Contains(l.states, stateOf(info))) &&
		(l.template == "" || environmentOf(l.template) == info.Environment) &&
		!info.Started.Before(l.startedAfter) &&
		(l.after == "" || l.compare(l.after, position(info)) < 0)
}

func parseListing(query url.Values) (l listing, err error) {
	bad := func(name, want string) (listing, error) {
		return l, core.Errorf(core.ErrBadRequest, "%s can't be %.80q: give %s", name, query.Get(name), want)
	}
	l = listing{template: query.Get("template"), after: query.Get("nextToken"), oldestFirst: query.Get("order") == "asc"}
	for state := range strings.FieldsFuncSeq(strings.Join(query["state"], ","), func(c rune) bool { return c == ',' }) {
		if l.states = append(l.states, state); state != "running" && state != "paused" {
			return bad("state", "running, paused or both")
		}
	}
	if !slices.Contains([]string{"", "asc", "desc"}, query.Get("order")) {
		return bad("order", "asc or desc")
	}
	if l.limit, err = strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(maxPage))); err != nil || l.limit < 1 {
		return bad("limit", "a number from 1 up")
	}
	l.limit = min(l.limit, maxPage)
	if query.Has("startedAfter") && l.startedAfter.UnmarshalText([]byte(query.Get("startedAfter"))) != nil {
		return bad("startedAfter", "a time such as 2026-01-31T12:00:00Z")
	}
	if l.metadata, err = parseMetadata(query.Get("metadata")); err != nil {
		return bad("metadata", "a query string whose keys and values are each escaped once more")
	}
	return l, nil
}

func parseMetadata(text string) (map[string]string, error) {
	pairs, err := url.ParseQuery(text)
	metadata := map[string]string{}
	for escaped := range pairs {
		key, badKey := url.PathUnescape(escaped)
		value, badValue := url.PathUnescape(pairs.Get(escaped))
		metadata[key], err = value, cmp.Or(err, badKey, badValue)
	}
	return metadata, err
}
