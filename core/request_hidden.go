package core

import (
	"path/filepath"
	"strings"

	"sandbox/core/internal/hosttree"
)

// DefaultHiddenNames are the usual places of credentials, apart from the templates that projects commit.
func DefaultHiddenNames() []string {
	return strings.Fields(`
		.ssh .gnupg .aws .azure .kube .docker .config/gcloud .config/gh .password-store .vault-token .terraformrc .terraform.d
		.env .env.* .envrc .netrc _netrc .git-credentials .npmrc .pypirc .pgpass .my.cnf .s3cfg .boto
		.cargo/credentials .cargo/credentials.toml .claude.json .claude/.credentials.json .*_history
		id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk
		!.env*.example !.env*.sample !.env*.template !.env*.dist`)
}

func (t *task) hidden() Hidden { return t.settings.Hidden.resolved() }

// resolved fills in the default names and resolves the paths, which only a call that uses the host's folders needs.
func (h Hidden) resolved() Hidden {
	hidden := Hidden{Names: h.Names}
	if hidden.Names == nil {
		hidden.Names = DefaultHiddenNames()
	}
	for _, name := range h.Paths {
		hidden.Paths = append(hidden.Paths, resolveExisting(name))
	}
	return hidden
}

// resolveExisting resolves the links in as much of an absolute path as exists.
func resolveExisting(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(resolveExisting(parent), filepath.Base(name))
	}
	return name
}

func (h Hidden) filter() *hosttree.Filter { return hosttree.NewFilter(h.Names, h.Paths) }

func hiddenFolderError(from string) error {
	return Errorf(ErrBadRequest, "the folder %.200q is hidden, because it is sandbox's own or may contain credentials: name another, or have the user change hidden_files in config.toml", from)
}
