package app

import (
	"bufio"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mattn/go-isatty"
	"github.com/urfave/cli/v2"

	"sandbox/cmd/internal/install"
	"sandbox/core"
	"sandbox/core/config"
)

func installCommand() *cli.Command {
	share := &cli.StringSliceFlag{Name: "share", Usage: "let requests mount `DIR` or copy files from it (repeatable)", TakesFile: true, KeepSpace: true}
	writable := &cli.StringSliceFlag{Name: "share-writable", Usage: "share `DIR`, and let requests apply their changes to it (repeatable)", TakesFile: true, KeepSpace: true}
	output := &cli.StringFlag{Name: "output-folder", Usage: "save the files that runs make in `DIR`", TakesFile: true}
	only := &cli.BoolFlag{Name: "settings-only", Usage: "write the settings, but don't try the server or prepare any language"}
	allow := &cli.BoolFlag{Name: "allow-run-code", Usage: "let Claude Code call run_code without asking (default: ask at a terminal)", DisableDefaultText: true}
	return clientsCommand("install", "add sandbox to a client's settings", `With --mode the client keeps that mode. Without, it follows `+"`sandbox mode`"+`.

Examples:
  sandbox install claude-code --mode code_only
  sandbox install claude-code --mode restrictive --share-writable ~/code/shop
  sandbox install claude-desktop --share ~/Documents/data --output-folder ~/Documents/results`, runInstall, []cli.Flag{share, writable, output, only}, allow)
}

func runInstall(c *cli.Context, client install.Client, source *config.Source) (err error) {
	given := overrides(c)
	setup := &install.Setup{Home: source.Home(), Backend: given.Backend, AllowRunCode: c.Bool("allow-run-code")}
	if given.Mode != "" {
		if setup.Mode, err = core.ParseMode(given.Mode); err != nil {
			return err
		}
	}
	if setup.Program, err = install.Program(); err != nil {
		return err
	}
	effective, err := source.Detached(setup.Mode).Settings()
	if err != nil {
		return err
	}
	setup.SearchTools = install.NeedsSearchTools(effective)
	// The first plan finds what is wrong before anything is written or asked. The second reads the files anew, since
	// a running client may have written them in the meantime.
	plan, err := planInstall(c, client, source, setup)
	if err != nil {
		return err
	}
	problems, err := findToolchains(c, client, source, setup)
	if err != nil {
		return err
	}
	if client.IsDesktop() {
		variables, notes := install.DesktopVariables()
		maps.Copy(setup.Variables, variables)
		problems = append(problems, notes...)
	}
	if client.Hooks != "" && !plan.HasRule && !c.IsSet("allow-run-code") && !c.Bool("dry-run") {
		if setup.AllowRunCode, err = confirm(c, "Let Claude Code run code in the sandbox without asking each time?"); err != nil {
			return err
		}
	}
	if plan, err = planInstall(c, client, source, setup); err != nil {
		return err
	}
	if err := applyPlan(c, plan); err != nil {
		return err
	}
	describeSetup(c, client, setup)
	describeMode(c, setup, plan, effective)
	for _, note := range slices.Concat(problems, clientNotes(c, client, plan)) {
		tell(c, "%s", note)
	}
	if client.Hooks != "" {
		checkRelease(c)
	}
	if !stopsAtSettings(c) {
		if err := finishInstall(c, client); err != nil {
			return err
		}
	}
	conclude(c, client, plan, "is in")
	return nil
}

func stopsAtSettings(c *cli.Context) bool { return c.Bool("dry-run") || c.Bool("settings-only") }

func planInstall(c *cli.Context, client install.Client, source *config.Source, setup *install.Setup) (*install.Plan, error) {
	plan, err := install.Install(client, setup)
	if err != nil || (!c.IsSet("share") && !c.IsSet("share-writable") && !c.IsSet("output-folder")) {
		return plan, err
	}
	file, err := readConfig(source)
	if err != nil {
		return nil, err
	}
	for _, folder := range c.StringSlice("share") {
		if file.Text, err = draft(file).WithShare(folder); err != nil {
			return nil, err
		}
	}
	for _, folder := range c.StringSlice("share-writable") {
		if file.Text, err = draft(file).WithWritableShare(folder); err != nil {
			return nil, err
		}
	}
	if c.IsSet("output-folder") {
		var folder string
		if file.Text, folder, err = draft(file).WithOutputFolder(c.String("output-folder")); err != nil {
			return nil, err
		}
		if err := checkOutputFolder(folder, source.Home()); err != nil {
			return nil, fmt.Errorf("can't use %s as the output folder, because %w: name a folder of its own, such as ~/Documents/results", folder, err)
		}
	}
	plan.Files = append(plan.Files, file)
	return plan, nil
}

func findToolchains(c *cli.Context, client install.Client, source *config.Source, setup *install.Setup) (problems []string, err error) {
	given := overrides(c)
	if _, err := os.Stat(source.Home()); err != nil && c.Bool("dry-run") {
		// The search is cached in the home folder, which a dry run must not make.
		if given.Home, err = os.MkdirTemp("", "sandbox-"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(given.Home)
	}
	sys, err := openSystem(given)
	if err != nil {
		return nil, err
	}
	defer sys.Close()
	overview, err := sys.Engine.Overview(c.Context)
	if err != nil {
		return nil, err
	}
	setup.Variables, problems, err = install.Toolchains(c.Context, sys, overview)
	// The test of Desktop's entry would report it a second time.
	if overview.Backend.Problem != "" && (!client.IsDesktop() || stopsAtSettings(c)) {
		problems = append(problems, "No code can run yet: "+overview.Backend.Problem)
	}
	return problems, err
}

// confirm asks a question at the terminal. With no terminal the answer is no.
func confirm(c *cli.Context, question string) (bool, error) {
	if !isatty.IsTerminal(os.Stdin.Fd()) || !isatty.IsTerminal(os.Stderr.Fd()) {
		return false, nil
	}
	fmt.Fprint(c.App.ErrWriter, question, " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // the end of input is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes", nil
	case <-c.Done():
		return false, fmt.Errorf("nothing was changed: %w", c.Err())
	}
}
