package core

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// maxPreview bounds the text of stdin and files that an approval keeps.
const maxPreview = 1 * MiB

// maxListed bounds the names that an approval lists for a copied folder.
const maxListed = 100

func (t *task) scope() Scope {
	return Scope{
		TimeoutSeconds: t.limits.Timeout.Seconds(), Environment: t.environment.Name, Packages: t.packages, Reaches: orEmpty(t.environment.Grants.Reaches()),
		MemoryBytes: t.limits.Memory, DiskBytes: t.limits.Disk, Mounts: t.allMounts(), From: t.copied, Workdir: t.workdir,
		CompilerOptions: t.CompilerOptions,
		CPUSeconds:      t.cpuTime.Seconds(),
	}
}

func (t *task) approval(facts Facts, asked Decision) Approval {
	now := time.Now().UTC()
	a := Approval{
		ID: NewID()[:10], State: ApprovalPending, Status: ApprovalPending, Binding: t.binding(),
		Caller: t.Caller, Token: t.Token, RunID: t.ID, Created: now, Expires: now.Add(t.settings.ApprovalExpiry),
		Title: t.Title, Language: t.language.Describe().Name, Reasons: asked.Reasons, Findings: facts.Findings, Scope: t.scope(),
		Args: t.Args, Env: t.Env, Session: t.Session, Code: string(t.source.Data), StdinStream: t.Input != nil,
		OutputBytes: t.limits.Output, Processes: t.limits.Processes, Terminal: t.Terminal != nil,
	}
	a.Excerpt = Excerpt(a.Code)
	if t.Filename != "" || t.SourceName != "" {
		a.Filename = t.source.Path
	}
	room := maxPreview
	preview := func(path string, data []byte) Preview {
		p := Preview{Path: path, Bytes: Size(len(data)), Partial: true}
		if file := NewFile(path, data); file.Encoding == EncodingText {
			// No one file may use up the room, or it could hide the rest.
			p.Text = strings.ToValidUTF8(file.Content[:min(len(data), int(room/4))], "")
			p.Partial, room = len(p.Text) < len(data), room-Size(len(p.Text))
		}
		return p
	}
	for _, file := range t.files {
		a.Files = append(a.Files, preview(file.Path, file.Data))
	}
	for _, c := range t.inputs.copies {
		if streamed := c.listStreamed(); streamed.Partial {
			a.Files = append(a.Files, streamed)
		}
	}
	for _, c := range t.Cases {
		a.Cases = append(a.Cases, CasePreview{Args: c.Args, Stdin: preview("", []byte(c.Stdin))})
	}
	if t.Stdin != "" {
		a.Stdin = new(preview("", []byte(t.Stdin)))
	}
	return a
}

// listStreamed gives the names of the entries whose content an approval can't show, with those nearest the top first.
func (c *hostCopy) listStreamed() Preview {
	p := Preview{Path: c.target}
	var lines []string
	for _, name := range slices.SortedFunc(maps.Keys(c.inputs), func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), cmp.Compare(a, b))
	}) {
		in := c.inputs[name]
		if !in.streamed {
			continue
		}
		p.Bytes, p.Partial = p.Bytes+in.Size, true
		if in.Target != "" {
			lines = append(lines, fmt.Sprintf("%.200q (a link to %.200q)\n", name, in.Target))
		} else if name != c.target && !in.Mode.IsDir() {
			lines = append(lines, fmt.Sprintf("%.200q (%s)\n", name, in.Size))
		}
	}
	if len(lines) > maxListed {
		lines = append(lines[:maxListed], fmt.Sprintf("and %d more\n", len(lines)-maxListed))
	}
	p.Text = strings.Join(lines, "")
	return p
}

// binding covers all that decides what a run does, apart from the state of its session, the content of its mounts and
// a streamed stdin. A streamed file counts by its size and time.
func (t *task) binding() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%#v %q %q %q %d %t %q\n", t.Caller, []string{t.language.Describe().Name, t.Session, t.Origin, t.Title, string(t.settings.Mode)},
		t.Args, t.packages, t.limits, t.Input != nil, fmt.Sprint(t.environment))
	for _, blob := range slices.Concat([]Blob{t.source, {Data: []byte(t.Stdin)}}, t.modules, t.files) {
		fmt.Fprintf(hash, "%q %d\n", blob.Path, len(blob.Data))
		hash.Write(blob.Data)
	}
	// A request without these has the binding that it had before they existed.
	if len(t.mounts) > 0 || len(t.Env) > 0 || t.workdir != "" {
		fmt.Fprintf(hash, "box %q %q %q\n", t.allMounts(), t.Env, t.workdir)
	}
	if t.box.IncludeIgnored {
		fmt.Fprintln(hash, "include ignored")
	}
	if len(t.CompilerOptions) > 0 {
		fmt.Fprintf(hash, "compiler options %q\n", t.CompilerOptions)
	}
	if t.cpuTime > 0 {
		fmt.Fprintf(hash, "cpu time %d\n", t.cpuTime)
	}
	for _, c := range t.Cases {
		expected := cmp.Or(c.ExpectedOutput, new(""))
		fmt.Fprintf(hash, "case %q %q %g %t %d %d\n%s%s", c.Args, t.comparison, t.Tolerance, c.ExpectedOutput != nil, len(c.Stdin), len(*expected), c.Stdin, *expected)
	}
	if t.Terminal != nil {
		fmt.Fprintln(hash, "terminal")
	}
	for _, in := range t.inputs.streamed() {
		fmt.Fprintf(hash, "streamed %q %v %d %d %q\n", in.Path, in.Mode, in.Size, in.ModTime.UnixNano(), in.Target)
	}
	if t.inputs.tree() != nil {
		fmt.Fprintf(hash, "from %q\n", t.copied)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
