package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// AddToken stores a token and gives its secret. The caller defaults to the token's name, and the roles to [RoleRun].
func (e *Engine) AddToken(ctx context.Context, token Token) (secret string, err error) {
	if token, err = completeToken(token); err != nil {
		return "", err
	}
	return e.Tokens.Add(ctx, token)
}

// ImportToken is [Engine.AddToken] with a given secret, for clients that insist on a format. The secret must be random.
func (e *Engine) ImportToken(ctx context.Context, token Token, secret string) error {
	importer, ok := e.Tokens.(TokenImporter)
	if !ok {
		return Errorf(ErrUnsuited, "this store of tokens makes its own secrets: add the token without a format")
	}
	token, err := completeToken(token)
	if err != nil {
		return err
	}
	return importer.Import(ctx, token, secret)
}

func completeToken(token Token) (Token, error) {
	token.Caller = cmp.Or(token.Caller, token.Name)
	for _, name := range []string{token.Name, token.Caller} {
		const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@"
		if name == "" || len(name) > 64 || strings.Trim(name, allowed) != "" {
			return token, Errorf(ErrBadRequest, "%.80q can't name a token or a caller: use 1 to 64 letters, digits and characters of ._-@", name)
		}
	}
	var roles []Role
	for _, word := range token.Roles {
		role := Role(strings.ToLower(string(word)))
		if !slices.Contains([]Role{RoleRun, RoleApprove, RoleAdmin}, role) {
			return token, Errorf(ErrBadRequest, "unknown role %q: use run, approve or admin", word)
		}
		if !slices.Contains(roles, role) {
			roles = append(roles, role)
		}
	}
	if token.Roles = roles; roles == nil {
		token.Roles = []Role{RoleRun}
	}
	return token, nil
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
