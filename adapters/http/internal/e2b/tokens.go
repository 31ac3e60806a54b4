package e2b

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
	"sandbox/core/runs"
)

const (
	accessHeader  = "X-Access-Token"
	trafficHeader = "E2b-Traffic-Access-Token"
)

// NewKey makes a secret in the format of E2B's keys.
func NewKey() string {
	var random [20]byte
	_, _ = rand.Read(random[:]) // it never fails
	return "e2b_" + hex.EncodeToString(random[:])
}

// trafficToken is a sandbox's second token. Apps may hand it to others, so it can't run code and does not reveal the secret.
func trafficToken(secret string) string {
	sum := sha256.Sum256([]byte("traffic:" + secret))
	return hex.EncodeToString(sum[:])
}

func equal(given, want string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(want)) == 1
}

func (a *adapter) byAccessToken(r *http.Request) (*runs.Awake, error) {
	return a.open(r, func(secret string) bool { return equal(r.Header.Get(accessHeader), secret) })
}

func (a *adapter) byEitherToken(r *http.Request) (*runs.Awake, error) {
	return a.open(r, func(secret string) bool {
		return equal(r.Header.Get(accessHeader), secret) || equal(r.Header.Get(trafficHeader), trafficToken(secret))
	})
}

// bySignature also takes a URL that an SDK has signed for one operation on one path.
func (a *adapter) bySignature(operation string) func(*http.Request) (*runs.Awake, error) {
	return func(r *http.Request) (*runs.Awake, error) {
		query := r.URL.Query()
		if !query.Has("signature") {
			return a.byAccessToken(r)
		}
		// The path may have colons. No other part can, or one signature could stand for two requests.
		before, after := strings.Join([]string{query.Get("path"), operation, query.Get("username"), ""}, ":"), ""
		if err := checkUser(query.Get("username")); err != nil {
			return nil, err
		}
		if expiry := query.Get("signature_expiration"); expiry != "" {
			if seconds, err := strconv.ParseInt(expiry, 10, 64); err != nil || seconds < time.Now().Unix() {
				return nil, core.Errorf(core.ErrUnauthenticated, "the signed URL has expired: get a new one")
			}
			after = ":" + expiry
		}
		session, err := a.open(r, func(secret string) bool {
			sum := sha256.Sum256([]byte(before + secret + after))
			return equal(query.Get("signature"), "v1_"+base64.RawStdEncoding.EncodeToString(sum[:]))
		})
		if errors.Is(err, core.ErrUnauthenticated) {
			err = core.Errorf(core.ErrUnauthenticated, "the URL's signature is wrong, or its sandbox has ended: get a new URL, and use it unchanged")
		}
		return session, err
	}
}

// open finds the sandbox whose secret the request proves that it knows. A request that names none may mean any.
func (a *adapter) open(r *http.Request, proves func(secret string) bool) (*runs.Awake, error) {
	id := r.Header.Get(sandboxHeader)
	session, err := a.Runs.AuthenticateAwake(r.Context(), id, proves)
	if errors.Is(err, core.ErrNotFound) {
		return nil, notRunning(id, err)
	}
	return session, err
}

// checkUser takes the name of a Unix user, which is no credential.
func checkUser(name string) error {
	if name != "" && name != core.AwakeUser {
		return otherUsers.refusal()
	}
	return nil
}

func userOf(r *compat.Request) string {
	name, _, _ := r.BasicAuth()
	return name
}
