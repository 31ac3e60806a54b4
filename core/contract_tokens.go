package core

import (
	"context"
	"slices"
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

// TokenImporter is implemented by [Tokens] that can store a secret which was made elsewhere.
type TokenImporter interface {
	// Import is Add with the given secret.
	Import(ctx context.Context, token Token, secret string) error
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
