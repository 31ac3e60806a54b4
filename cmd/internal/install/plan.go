package install

import (
	"cmp"

	"sandbox/cmd/internal/jsonedit"
	"sandbox/cmd/internal/textfile"
	"sandbox/core"
)

// Plan is a set of edits, none of which is written yet.
type Plan struct {
	// Files are the user's, whether they change or not.
	Files []*textfile.File
	// PreviousMode is the mode that an earlier installation fixed.
	PreviousMode core.Mode
	// HasRule and HooksOff describe the client's settings as they will be.
	HasRule, HooksOff bool

	receipts *receipts
}

// Apply writes all of the plan, or if a file can't be made ready, none of it.
func (p *Plan) Apply() error {
	file, err := p.receipts.finish()
	if err != nil {
		return err
	}
	return textfile.Save(append(p.Files, file)...)
}

// Install plans to add sandbox to a client, or to bring its entries up to date.
func Install(client Client, setup *Setup) (*Plan, error) {
	r, err := readReceipts(setup.Home)
	if err != nil {
		return nil, err
	}
	p := &Plan{receipts: r}
	// The server comes first: with the hook alone, a strict mode would leave Claude nothing to work with.
	for _, path := range client.serverFiles() {
		err = p.add(client, path, setup, func(s *settings) error {
			if err := s.prepareContainer(serverPath[:1], '{'); err != nil {
				return err
			}
			return s.addServer(setup)
		})
		if err != nil {
			return p, err
		}
	}
	if client.Hooks == "" {
		return p, nil
	}
	return p, p.add(client, client.Hooks, setup, func(s *settings) error {
		if err := cmp.Or(s.prepareContainer(groupsPath, '['), s.prepareContainer(allowPath, '[')); err != nil {
			return err
		}
		s.addHook(setup)
		if setup.AllowRunCode {
			s.addRule()
		}
		p.HasRule = s.rule() >= 0
		s.doc.Get(jsonedit.Path{"disableAllHooks"}, &p.HooksOff)
		return s.setSearchTools(setup.SearchTools)
	})
}

func (p *Plan) add(client Client, path string, setup *Setup, edit func(*settings) error) error {
	s, err := openSettings(path, p.receipts.of[path])
	if err != nil {
		return err
	}
	p.PreviousMode = cmp.Or(p.PreviousMode, s.fixedMode(setup.Home))
	if s.receipt.Empty == nil {
		s.receipt.Empty = map[string]string{}
	}
	if err := edit(s); err != nil {
		return err
	}
	s.receipt.Client, s.receipt.Program = client.Name, setup.Program
	s.receipt.Created = s.receipt.Created || !s.file.Exists()
	p.receipts.of[path], p.Files = s.receipt, append(p.Files, s.finish())
	return nil
}

// Uninstall plans to take out what [Install] added, and nothing else.
func Uninstall(client Client, home string) (*Plan, error) {
	r, err := readReceipts(home)
	if err != nil {
		return nil, err
	}
	p := &Plan{receipts: r}
	if client.Hooks != "" {
		err = p.remove(client.Hooks, func(s *settings) {
			if len(s.hooks()) > 0 {
				s.removeHooks()
				s.prune(groupsPath)
			}
			s.removeBashRule()
			s.removeRule()
			p.HasRule = s.rule() >= 0
		})
	}
	for _, path := range client.serverFiles() {
		err = cmp.Or(err, p.remove(path, (*settings).removeServer))
	}
	return p, err
}

func (p *Plan) remove(path string, edit func(*settings)) error {
	s, err := openSettings(path, p.receipts.of[path])
	if err != nil {
		return err
	}
	edit(s)
	delete(p.receipts.of, path)
	p.Files = append(p.Files, s.finish())
	return nil
}
