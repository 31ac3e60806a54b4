package mcp

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core"
)

const (
	// maxImageBytes, as base64 and with both forms of the result, stays under the 1 MB that clients take.
	maxImageBytes = 660_000
	maxImages     = 12
)

// placeholder matches the text of a Python object that has none of its own.
var placeholder = regexp.MustCompile(`^<\S+ (object|at 0x\w+|object at 0x\w+)>$`)

// delivery is a result as a client gets it, with the bytes of its images apart.
type delivery struct {
	core.Result
	Files   []deliveredFile   `json:"files"`
	Outputs []deliveredOutput `json:"outputs"`
	// Note says that a run which succeeded has no output.
	Note string `json:"note,omitempty"`
	// MoreChanges counts those that are not listed, and Diff is the start of all the changes' diff.
	MoreChanges int    `json:"more_changes,omitempty"`
	Diff        string `json:"diff,omitempty"`

	images []*sdk.ImageContent
	// folder is where the files were saved, if they were.
	folder string
	// savedAt has the place on the host of each file and figure that was saved.
	savedAt map[string]string
}

// deliveredFile has no content if that is attached as an image or does not fit.
type deliveredFile struct {
	core.File
	Content *string `json:"content,omitempty"`
}

func (f deliveredFile) withoutContent() deliveredFile {
	f.Content, f.Encoding, f.Size = nil, "", fileSize(f.File)
	return f
}

func fileSize(file core.File) core.Size {
	if file.Content == "" {
		return file.Size
	}
	if file.Encoding == core.EncodingBase64 {
		return core.Size(len(strings.TrimRight(file.Content, "=")) * 3 / 4)
	}
	return core.Size(len(file.Content))
}

// deliveredOutput has data if it is text, and otherwise a note on what became of the image or page.
type deliveredOutput struct {
	MIMEType string `json:"mime_type"`
	Data     string `json:"data,omitempty"`
	Note     string `json:"note,omitempty"`
	SavedAt  string `json:"saved_at,omitempty"`
	// isAlternative is true for a richer form of a value that has a plain one too.
	isAlternative bool
}

func (d *delivery) addNote(note string) { d.Message = strings.TrimPrefix(d.Message+"\n"+note, "\n") }

func (d *delivery) limit() int {
	if d.Status != core.StatusOK {
		return maxErrorSize
	}
	return maxResultSize
}

// deliver saves a result's files, and turns its images into content.
func (s *Server) deliver(result core.Result, output *core.FolderSink) delivery {
	d := delivery{Result: result, Files: []deliveredFile{}, Outputs: []deliveredOutput{}, savedAt: map[string]string{}}
	d.Message = clip(d.Message, d.limit()/4)
	if d.Status == core.StatusOK && d.Stdout == "" && d.Stderr == "" && len(result.Outputs) == 0 {
		d.Note = "The program printed nothing."
	}
	figures, outputs := result.FigureFiles()
	s.save(&d, result, figures, output)
	attached := d.addOutputs(outputs)
	for _, file := range result.Files {
		if file.SavedAt = d.savedAt[file.Path]; file.SavedAt != "" {
			file.Size = fileSize(file)
		}
		delivered := deliveredFile{File: file, Content: &file.Content}
		if attached[file.Path] || (file.Content == "" && file.Size > 0) {
			delivered = delivered.withoutContent()
		}
		d.Files = append(d.Files, delivered)
	}
	if len(d.images) > 0 && d.Status != core.StatusOK {
		d.addNote(fmt.Sprintf("Images drawn: %d. Some clients drop the images of a failed run: if you see none, run again without the failure.", len(d.images)))
	}
	return d
}

// addOutputs gives the files that are attached as images.
func (d *delivery) addOutputs(outputs []core.Output) (attached map[string]bool) {
	attached = map[string]bool{}
	images, problems := fitImages(outputs)
	for i, output := range outputs {
		delivered := deliveredOutput{MIMEType: output.MIMEType, SavedAt: d.savedAt[output.File]}
		name := clip(output.File, maxNameSize)
		switch {
		case images[i] != nil:
			d.images, attached[output.File] = append(d.images, images[i]), true
			delivered.Note = fmt.Sprintf("%s is attached as image %d.", name, len(d.images))
		case output.IsRaster():
			delivered.Note = fmt.Sprintf("%s is not shown, because %v.", name, problems[i])
		case strings.HasPrefix(output.MIMEType, "image/"):
			delivered.Note = name + " is not shown, because clients show no SVG: save it as PNG to see it."
		case output.IsPage() && delivered.SavedAt != "":
			delivered.Note = name + " is a page for the user to open in a browser. To see a chart yourself, draw it with matplotlib."
		case output.IsPage():
			delivered.Note = name + " is a page for a browser, and was not saved. Draw a chart with matplotlib, or write the page to a file in a session."
		default:
			delivered.Data = output.Data
			delivered.isAlternative = output.MIMEType != "text/plain" && slices.ContainsFunc(outputs, func(other core.Output) bool {
				return other.Bundle == output.Bundle && other.MIMEType == "text/plain" && !placeholder.MatchString(other.Data)
			})
		}
		d.Outputs = append(d.Outputs, delivered)
	}
	return attached
}

// fitImages gives each raster image as content, or why not, at its output's index. They divide the budget evenly, and
// what the small ones leave goes to the large.
func fitImages(outputs []core.Output) (images []*sdk.ImageContent, problems []error) {
	images, problems = make([]*sdk.ImageContent, len(outputs)), make([]error, len(outputs))
	var chosen []int
	for i, output := range outputs {
		if output.IsRaster() && len(chosen) < maxImages {
			chosen = append(chosen, i)
		} else if output.IsRaster() {
			problems[i] = fmt.Errorf("a result takes at most %d images", maxImages)
		}
	}
	slices.SortStableFunc(chosen, func(a, b int) int { return cmp.Compare(len(outputs[a].Data), len(outputs[b].Data)) })
	budget := imageBudget{bytes: maxImageBytes, pixels: 3 * maxPixels}
	for done, i := range chosen {
		var data []byte
		if data, problems[i] = base64.StdEncoding.DecodeString(outputs[i].Data); problems[i] == nil {
			images[i], problems[i] = budget.fit(data, budget.bytes/(len(chosen)-done))
		}
	}
	return images, problems
}
