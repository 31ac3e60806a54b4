package app

import (
	"errors"
	"maps"
	"slices"

	"github.com/urfave/cli/v2"

	cliadapter "sandbox/adapters/cli"
	"sandbox/core"
	"sandbox/core/system"
)

func (p *program) imageCommand() *cli.Command {
	return &cli.Command{
		Name:        "image",
		Usage:       "prepare the docker backend's images",
		Description: "Example:\n  sandbox image build --environment data",
		Action:      unknownCommand,
		Subcommands: []*cli.Command{{
			Name:  "build",
			Usage: "make an environment's image ahead of its first use, and print its name",
			Description: `Pulls the language's image, installs the environment's packages, adds the guest and tries the result.
Without --language, it makes an image for each language that the environment has packages for.

Example:
  sandbox image build --environment data`,
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "environment", Usage: "build for the environment `NAME` (default: default_environment in config.toml)"},
				&cli.StringFlag{Name: "language", Aliases: []string{"l"}, Usage: "build for the language `LANG`"},
			},
			Before: noArguments,
			Action: p.buildImages,
		}},
	}
}

func (p *program) buildImages(c *cli.Context) error {
	sys, err := p.open(c, func(o *system.Options) { o.Backend = "docker" })
	if err != nil {
		return err
	}
	settings, err := sys.Config.Settings()
	if err != nil {
		return err
	}
	environment, err := settings.Environment(c.String("environment"))
	if err != nil {
		return err
	}
	languages := slices.Sorted(maps.Keys(environment.Packages))
	if c.IsSet("language") {
		languages = []string{c.String("language")}
	}
	if len(languages) == 0 {
		return errors.New("no packages say which language the image is for: name one, as in `sandbox image build -l python`")
	}
	for _, language := range languages {
		image, err := sys.BuildImage(c.Context, core.Caller{Frontend: "image", Name: cliadapter.UserName()}, language, environment.Name)
		if err != nil {
			return err
		}
		tell(c, "%s", image)
	}
	return nil
}
