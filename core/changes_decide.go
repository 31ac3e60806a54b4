package core

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandbox/core/internal/pathalias"
)

// changePlan is a change set as the policy has divided it.
type changePlan struct {
	settings           Settings
	set                ChangeSet
	decision           Decision
	applied, protected []Change
	// holdsMove says that protected also has the source of a move.
	holdsMove bool
}

// skip has the paths that stay as they are.
func (p *changePlan) skip() []string {
	paths := make([]string, len(p.protected))
	for i, change := range p.protected {
		paths[i] = change.Path
	}
	return paths
}

// decideChanges gathers the facts about a change set and has the policy decide on them.
func (e *Engine) decideChanges(ctx context.Context, call ChangeCall) (p *changePlan, err error) {
	p = &changePlan{}
	if p.settings, err = e.Settings.Settings(); err != nil {
		return nil, err
	}
	if p.set, err = e.ChangeSet(ctx, call); err != nil {
		return nil, err
	}
	policy, ok := e.Policy.(ChangePolicy)
	if !ok {
		p.decision = failClosed(Decision{}, errors.New("it has no rules for applying changes"))
	} else if query, err := changeQuery(ctx, p.settings, p.set, call); err != nil {
		return nil, Errorf(ErrUnavailable, "nothing was applied: %w", err)
	} else {
		p.decision = failClosed(policy.DecideChanges(ctx, query))
	}
	p.divide()
	if len(p.applied) == 0 && p.decision.Verdict != Deny {
		p.decision = denial("Nothing is left to apply, because all of the changes are protected.")
	}
	return p, ctx.Err()
}

// divide holds back the protected paths, and the sources of what was moved to them: deleting one alone would lose a file.
func (p *changePlan) divide() {
	// The store skips a path in every spelling and with all beneath it, so those must not be shown or recorded as applied.
	beneath := map[string][]string{}
	if len(p.decision.Protected) > 0 {
		for _, change := range p.set.Changes {
			for name := pathalias.Fold(change.Path); name != ""; name = name[:max(0, strings.LastIndexByte(name, '/'))] {
				beneath[name] = append(beneath[name], change.Path)
			}
		}
	}
	held := map[string]bool{}
	for queue := slices.Clone(p.decision.Protected); len(queue) > 0; queue = queue[1:] {
		name := pathalias.Fold(queue[0])
		for _, path := range beneath[name] {
			if source, moved := p.set.MovedFrom[path]; moved && !held[path] {
				queue, p.holdsMove = append(queue, source), true
			}
			held[path] = true
		}
		delete(beneath, name)
	}
	for _, change := range p.set.Changes {
		if held[change.Path] {
			p.protected = append(p.protected, change)
		} else {
			p.applied = append(p.applied, change)
		}
	}
}

func changeQuery(ctx context.Context, settings Settings, set ChangeSet, call ChangeCall) (ChangeQuery, error) {
	query := ChangeQuery{
		Mode: settings.Mode, Frontend: call.Caller.Frontend, Caller: call.Caller.Name, User: call.Caller.User, Session: set.Session,
		LocalUser: call.LocalUser, AllowProtected: call.AllowProtected, ID: set.ID, Folders: orEmpty(set.Folders),
		Changes: make([]ChangeFacts, len(set.Changes)), Rules: settings.Rules,
	}
	homes := slices.Clone(settings.Hidden.Paths)
	var own []string
	for _, home := range settings.Hidden.Paths {
		own, homes = append(own, pathalias.Fold(home), pathalias.Fold(resolveExisting(home))), append(homes, filepath.Join(home, "policies"))
	}
	if home, err := os.UserHomeDir(); err == nil {
		homes = append(homes, home)
	}
	links, err := pathalias.FindLinks(ctx, resolveFolders(settings.Shares).projectsOf(set.Folders), homes)
	if err != nil {
		return query, err
	}
	writable, toShare := settings.writableFolders(), map[string]bool{}
	for _, share := range settings.Shares {
		_, route := pathalias.Resolve(share)
		for _, step := range route {
			toShare[pathalias.Fold(step)] = true
		}
	}
	for i, change := range set.Changes {
		names, err := links.Names(change.Path)
		if err != nil {
			return query, err
		}
		query.Changes[i] = ChangeFacts{
			Change: change, Names: names, Writable: writable.contain(change.Path), LeadsToShare: toShare[names[0]],
			InSandboxHome: slices.ContainsFunc(own, func(home string) bool {
				return within(home, names[0]) || slices.ContainsFunc(names, func(name string) bool { return within(name, home) })
			}),
		}
	}
	return query, nil
}

// hostFolders are absolute, with their links resolved.
type hostFolders []string

func (s Settings) writableFolders() hostFolders { return resolveFolders(s.WritableShares) }

func resolveFolders(shares []string) (folders hostFolders) {
	for _, share := range shares {
		if resolved, err := filepath.EvalSymlinks(share); err == nil {
			folders = append(folders, resolved)
		}
	}
	return folders
}

// projectsOf widens each folder to the outermost work tree around it in a share, or else to the share. A caller chooses what to
// mount, and could otherwise leave out the link that makes a path protected.
func (f hostFolders) projectsOf(folders []string) (projects []string) {
	for _, folder := range folders {
		share, workTree := folder, ""
		for dir := folder; f.contain(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			share = dir
			if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
				workTree = dir
			}
		}
		projects = append(projects, cmp.Or(workTree, share))
	}
	slices.Sort(projects)
	return slices.Compact(projects)
}

func (f hostFolders) contain(path string) bool {
	const separator = string(filepath.Separator)
	return slices.ContainsFunc(f, func(folder string) bool {
		return strings.HasPrefix(path+separator, strings.TrimSuffix(folder, separator)+separator)
	})
}
