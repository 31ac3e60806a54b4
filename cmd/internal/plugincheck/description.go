package plugincheck

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"sandbox/core"
	"sandbox/core/pluginhost"
	"sandbox/core/sdk"
	"sandbox/core/sdk/pluginpb"
)

// describe asks two processes, twice each.
func (c *checker) describe(ctx context.Context, description **sdk.Description) error {
	twice := func(p *pluginhost.Process) error {
		for range 2 {
			answer, err := callMethod(ctx, "Describe", func(ctx context.Context) (*sdk.Description, error) {
				return p.Describe(ctx, &pluginpb.DescribeRequest{})
			})
			if err != nil {
				return err
			}
			if *description != nil && !proto.Equal(*description, answer) {
				return errors.New("gave two different descriptions: a host caches one, so leave out the time, a map's order and whatever else varies")
			}
			*description = answer
		}
		return nil
	}
	for range 2 {
		if err := c.withProcess(ctx, twice); err != nil {
			return err
		}
	}
	return pluginhost.CheckDescription(*description)
}

func (c *checker) checkNames(ctx context.Context, description *sdk.Description, installed core.Languages) error {
	plugin, prefixed := c.file.Name()
	if !prefixed {
		return fmt.Errorf("would not be found: name its file %s%s", pluginhost.Prefix, description.GetLanguages()[0].GetName())
	}
	owners := map[string]string{}
	languages, _ := installed.List(ctx) // a broken one has no names
	for _, l := range languages {
		// An installed plugin of the same name is an earlier build of this one.
		if d := l.Describe(); d.Plugin != plugin {
			for _, name := range slices.Concat([]string{d.Name}, d.Aliases, d.Extensions) {
				owners[name] = "the installed plugin " + d.Plugin
			}
		}
	}
	for _, l := range description.GetLanguages() {
		for _, name := range slices.Concat([]string{l.GetName()}, l.GetAliases(), l.GetExtensions()) {
			if owners[name] != "" {
				return fmt.Errorf("claims %q, which %s has: pick another name", name, owners[name])
			}
			owners[name] = "its own language " + l.GetName()
		}
	}
	return nil
}

// checkFields finds mistakes that a host would silently ignore.
func checkFields(l *sdk.Language) error {
	for _, capability := range l.GetDetects() {
		if !slices.Contains(sdk.AllCapabilities(), capability) {
			return fmt.Errorf("detects the unknown capability %.40q: use only %s", capability, strings.Join(sdk.AllCapabilities(), ", "))
		}
	}
	for _, hint := range l.GetHints() {
		if !slices.Contains(sdk.AllCauses(), hint.GetCause()) {
			return fmt.Errorf("has a hint with the unknown cause %.40q: use only %s", hint.GetCause(), strings.Join(sdk.AllCauses(), ", "))
		}
		if slices.Contains([]string{sdk.CausePackage, sdk.CauseFile, sdk.CauseProgram}, hint.GetCause()) && regexp.MustCompile(hint.GetPattern()).NumSubexp() == 0 {
			return fmt.Errorf("has the %s hint %.80q with no group: put the missing name in parentheses", hint.GetCause(), hint.GetPattern())
		}
	}
	if strings.TrimSpace(l.GetHello()) == "" {
		return errors.New(`has no hello: give a program that prints "hello" and a line feed`)
	}
	return nil
}
