package core

import (
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"
)

// maxOutputs bounds the rich values in a result.
const maxOutputs = 50

// Output is a rich value. Data is base64 for a raster image, and text otherwise.
type Output struct {
	MIMEType string `json:"mime_type"`
	Data     string `json:"data"`
	// Bundle is the same for neighbours that are forms of one value, such as a table's text and HTML.
	Bundle string `json:"-"`
	// IsResult is true for the value of the code's last expression.
	IsResult bool `json:"-"`
	// File is the path of the returned file that an image or page came from, if it did.
	File string `json:"-"`
}

// IsRaster reports whether Data is base64.
func (o Output) IsRaster() bool {
	return strings.HasPrefix(o.MIMEType, "image/") && o.MIMEType != "image/svg+xml"
}

// IsPage reports whether the output is HTML that only a browser can show, such as an interactive chart or a shaded table.
func (o Output) IsPage() bool {
	markers := []string{"<script", "<iframe", "<video", "<audio", "background-color:", "background:"}
	return o.MIMEType == "text/html" && slices.ContainsFunc(markers, func(marker string) bool { return strings.Contains(o.Data, marker) })
}

var mimeTypes = map[string]string{
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif", ".webp": "image/webp", ".svg": "image/svg+xml",
	".txt": "text/plain", ".html": "text/html", ".md": "text/markdown", ".tex": "text/latex", ".json": "application/json",
}

// richOutputs gives what a run displayed, then the images among the files that it made.
func richOutputs(outcome Outcome) (outputs []Output, note string) {
	outputs = []Output{}
	add := func(file Blob, output Output) {
		output.MIMEType = mimeTypes[strings.ToLower(path.Ext(file.Path))]
		switch {
		case output.MIMEType == "" || (output.File != "" && !strings.HasPrefix(output.MIMEType, "image/")):
			return
		case len(outputs) == maxOutputs:
			note = fmt.Sprintf("Only the first %d outputs are kept.", maxOutputs)
			return
		case output.IsRaster():
			output.Data = base64.StdEncoding.EncodeToString(file.Data)
		default:
			output.Data = strings.ToValidUTF8(string(file.Data), "\uFFFD")
		}
		outputs = append(outputs, output)
	}
	for _, file := range outcome.Displays {
		bundle := strings.TrimSuffix(file.Path, path.Ext(file.Path))
		add(file, Output{Bundle: bundle, IsResult: strings.HasSuffix(bundle, "-result")})
	}
	for _, file := range outcome.Files {
		add(file, Output{Bundle: "/" + file.Path, File: file.Path})
	}
	return outputs, note
}

// FigureFiles gives a file for each image and page that the run displayed, under a name that none of its files has. The
// outputs are the result's, with File set for each of these.
func (r Result) FigureFiles() (figures []File, outputs []Output) {
	outputs = slices.Clone(r.Outputs)
	number := 0
	isTaken := func(file File) bool {
		return strings.HasPrefix(strings.ToLower(file.Path), fmt.Sprintf("figure-%d.", number))
	}
	for i, output := range outputs {
		family, kind, _ := strings.Cut(output.MIMEType, "/")
		if (family != "image" && !output.IsPage()) || output.File != "" {
			continue
		}
		for number++; slices.ContainsFunc(r.Files, isTaken); {
			number++
		}
		figure := File{Path: fmt.Sprintf("figure-%d.%s", number, strings.TrimSuffix(kind, "+xml")), Content: output.Data, Encoding: EncodingText}
		if output.IsRaster() {
			figure.Encoding = EncodingBase64
		}
		figures, outputs[i].File = append(figures, figure), figure.Path
	}
	return figures, outputs
}
