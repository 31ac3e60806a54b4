package judge0

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"sandbox/core"
	"sandbox/core/runs"
)

const (
	callbackTries   = 3
	callbackTimeout = 5 * time.Second
	callbackDelay   = time.Second
)

// callbackClient follows no redirect, which could lead to a host that is not listed.
var callbackClient = &http.Client{
	Timeout:       callbackTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// checkCallback allows only the listed hosts. One without a port allows that of the URL's scheme.
func checkCallback(address string, settings core.Settings) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("must be an http or https URL")
	}
	host, usual := strings.ToLower(u.Hostname()), map[string]string{"http": "80", "https": "443"}[u.Scheme]
	rules := []string{net.JoinHostPort(host, u.Port())}
	if u.Port() == "" || u.Port() == usual {
		rules = []string{host, net.JoinHostPort(host, usual)}
	}
	if !slices.ContainsFunc(rules, func(rule string) bool { return slices.Contains(settings.CallbackHosts, rule) }) {
		return fmt.Errorf("is not allowed: have the server's operator add %.100q to callback_hosts in config.toml", rules[0])
	}
	return nil
}

func (p processor) Notify(ctx context.Context, s core.Submission) {
	err := p.callBack(ctx, s)
	for try := 1; err != nil && try < callbackTries; try++ {
		select {
		case <-ctx.Done():
			return
		case <-time.After(callbackDelay):
			err = p.callBack(ctx, s)
		}
	}
	if err != nil && ctx.Err() == nil {
		p.Logf("the callback of the Judge0 submission %s failed: %s", s.ID, core.Printable(err.Error()))
	}
}

// callBack sends what Judge0 does: the default fields, in base64.
func (p processor) callBack(ctx context.Context, s core.Submission) error {
	var in request
	if err := json.Unmarshal(s.Request, &in); err != nil {
		return err
	}
	settings, err := p.Settings.Settings()
	if err != nil {
		return err
	}
	// The host may have been taken off the list since.
	if err := checkCallback(in.CallbackURL, settings); err != nil {
		return fmt.Errorf("its URL %w", err)
	}
	shown, err := view{fields: defaultFields, base64: true}.render(s, runs.Info{})
	if err != nil {
		return err
	}
	body, _ := json.Marshal(shown) // the fields always encode
	return put(ctx, in.CallbackURL, body)
}

func put(ctx context.Context, address string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := callbackClient.Do(request)
	if err != nil {
		return errors.Unwrap(err) // the outer error has the URL, in which there may be a secret
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s answered with %d", request.URL.Host, response.StatusCode)
	}
	return nil
}
