package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Tokens keeps the bearer tokens of remote callers, hashed. It is safe for concurrent use.
type Tokens interface {
	// Add gives the new token's secret, which can't be had again. It gives [ErrConflict] for a name that is taken.
	Add(ctx context.Context, token Token) (secret string, err error)
	// Authenticate gives [ErrNotFound] for a secret that is no token's, or no longer.
	Authenticate(ctx context.Context, secret string) (Token, error)
	List(ctx context.Context) ([]Token, error)
	Revoke(ctx context.Context, name string) error
}

// Role is something that a token may do.
type Role string

// The roles. Only RoleAdmin includes the others.
const (
	RoleRun     Role = "run"
	RoleApprove Role = "approve"
	RoleAdmin   Role = "admin"
)

// Token is a named right to call. Tokens of one Caller share runs, sessions, artifacts and approvals.
type Token struct {
	Name    string    `json:"name"`
	Caller  string    `json:"caller"`
	Roles   []Role    `json:"roles"`
	Created time.Time `json:"created"`
}

// May reports whether the token has a role.
func (t Token) May(role Role) bool {
	return slices.Contains(t.Roles, role) || slices.Contains(t.Roles, RoleAdmin)
}

// AdminToken is the first token.
func AdminToken() Token { return Token{Name: "admin", Caller: "admin", Roles: []Role{RoleAdmin}} }

// AddToken stores a token and gives its secret. The caller defaults to the token's name, and the roles to [RoleRun].
func (e *Engine) AddToken(ctx context.Context, token Token) (secret string, err error) {
	token.Caller = cmp.Or(token.Caller, token.Name)
	for _, name := range []string{token.Name, token.Caller} {
		const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@"
		if name == "" || len(name) > 64 || strings.Trim(name, allowed) != "" {
			return "", Errorf(ErrBadRequest, "%.80q can't name a token or a caller: use 1 to 64 letters, digits and characters of ._-@", name)
		}
	}
	var roles []Role
	for _, word := range token.Roles {
		role := Role(strings.ToLower(string(word)))
		if !slices.Contains([]Role{RoleRun, RoleApprove, RoleAdmin}, role) {
			return "", Errorf(ErrBadRequest, "unknown role %q: use run, approve or admin", word)
		}
		if !slices.Contains(roles, role) {
			roles = append(roles, role)
		}
	}
	if token.Roles = roles; roles == nil {
		token.Roles = []Role{RoleRun}
	}
	return e.Tokens.Add(ctx, token)
}

// RevokeToken deletes a token, and withdraws the requests that came with it and have not run.
func (e *Engine) RevokeToken(ctx context.Context, name string, by Caller) error {
	if err := e.Tokens.Revoke(ctx, name); err != nil {
		return err
	}
	open, err := e.openApprovals(ctx)
	for _, approval := range open {
		if approval.Token == name {
			err = errors.Join(err, e.Withdraw(ctx, approval.ID, Cancellation{By: by, Reason: TokenRevoked}))
		}
	}
	if err != nil {
		return fmt.Errorf("the token is revoked, but its requests could not all be withdrawn: %w", err)
	}
	return nil
}

// TokenRevoked is the reason given for a request that ended with its token.
const TokenRevoked = "The request's token was revoked."
