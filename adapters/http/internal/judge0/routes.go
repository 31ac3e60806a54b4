package judge0

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/uuid"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

type object = map[string]any

func (a adapter) create(r *compat.Request) error {
	view, err := viewOf(r)
	if err != nil {
		return err
	}
	attributes, err := readAttributes(r)
	if err != nil {
		return err
	}
	answers, accepted, err := a.accept(r, []object{attributes}, view.base64)
	switch {
	case err != nil:
		return err
	case len(accepted) == 0:
		return r.Reply(http.StatusUnprocessableEntity, answers[0])
	case !isTrue(r, "wait"):
		return r.Reply(http.StatusCreated, answers[0])
	}
	token := accepted[0].ID
	a.backlog.Wait(r.Context(), token)
	shown, err := a.show(r, token, view)
	if err != nil {
		// The submission stands, so the client needs its token.
		shown = object{"token": token, "error": err.Error()}
	}
	return r.Reply(http.StatusCreated, shown)
}

func (a adapter) createBatch(r *compat.Request) error {
	var batch struct{ Submissions []object }
	if err := r.Decode(&batch); err != nil {
		return err
	}
	if err := checkBatchSize(len(batch.Submissions)); err != nil {
		return err
	}
	answers, accepted, err := a.accept(r, batch.Submissions, isTrue(r, "base64_encoded"))
	switch {
	case err != nil:
		return err
	case len(accepted) == 0:
		return r.Reply(http.StatusUnprocessableEntity, answers)
	}
	return r.Reply(http.StatusCreated, answers)
}

func checkBatchSize(n int) error {
	switch {
	case n == 0:
		return core.Errorf(core.ErrBadRequest, "there should be at least one submission in a batch")
	case n > maxBatch:
		return core.Errorf(core.ErrBadRequest, "number of submissions in a batch should be less than or equal to %d", maxBatch)
	}
	return nil
}

// readAttributes takes JSON, or else a form. It goes by the content, because curl calls any body a form.
func readAttributes(r *compat.Request) (attributes object, err error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	if err = compat.Decode(body, &attributes); err == nil {
		return attributes, nil
	}
	form, notForm := url.ParseQuery(string(body))
	if notForm != nil || !form.Has("language_id") {
		return nil, err
	}
	attributes = object{}
	for name := range form {
		attributes[name] = form.Get(name)
	}
	return attributes, nil
}

// accept stores the submissions that are valid. The answer to each is its token, or what is wrong with it.
func (a adapter) accept(r *compat.Request, all []object, base64 bool) (answers []any, accepted []core.Submission, err error) {
	for _, attributes := range all {
		in, faults, err := a.parse(r, attributes, base64)
		if err != nil {
			return nil, nil, err
		}
		if len(faults) > 0 {
			answers = append(answers, faults)
			continue
		}
		s := core.Submission{ID: uuid.NewString(), Notify: in.CallbackURL != ""}
		if s.Request, err = json.Marshal(in); err != nil {
			return nil, nil, err
		}
		answers, accepted = append(answers, object{"token": s.ID}), append(accepted, s)
	}
	return answers, accepted, a.backlog.Add(r.Context(), r.Client, accepted)
}

func (a adapter) get(r *compat.Request) error {
	view, err := viewOf(r)
	if err != nil {
		return err
	}
	shown, err := a.show(r, r.PathValue("token"), view)
	if err != nil {
		return err
	}
	return r.Reply(http.StatusOK, shown)
}

func (a adapter) getBatch(r *compat.Request) error {
	view, err := viewOf(r)
	if err != nil {
		return err
	}
	tokens := commaList(r, "tokens")
	if err := checkBatchSize(len(tokens)); err != nil {
		return err
	}
	all := make([]object, len(tokens))
	for i, token := range tokens {
		if all[i], err = a.show(r, token, view); err != nil && !errors.Is(err, core.ErrNotFound) {
			return err
		}
	}
	return r.Reply(http.StatusOK, object{"submissions": all})
}

func (a adapter) show(r *compat.Request, token string, view view) (object, error) {
	s, run, err := a.backlog.Get(r.Context(), r.Client, strings.ToLower(token), view.needsRequest())
	if err != nil {
		return nil, err
	}
	if err := r.Budget.Reserve(len(s.Request) + len(s.Result)); err != nil {
		return nil, err
	}
	return view.render(s, run)
}

func isTrue(r *compat.Request, parameter string) bool {
	return strings.EqualFold(r.URL.Query().Get(parameter), "true")
}

func commaList(r *compat.Request, parameter string) []string {
	return strings.Fields(strings.ReplaceAll(r.URL.Query().Get(parameter), ",", " "))
}
