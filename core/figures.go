package core

import (
	"fmt"
	"slices"
	"strings"
)

// FigureFiles gives a file for each image that the run displayed, under a name that none of its files has. The outputs
// are the result's, with File set for every image.
func (r Result) FigureFiles() (figures []File, outputs []Output) {
	outputs = slices.Clone(r.Outputs)
	number := 0
	isTaken := func(file File) bool {
		return strings.HasPrefix(strings.ToLower(file.Path), fmt.Sprintf("figure-%d.", number))
	}
	for i, output := range outputs {
		kind, isImage := strings.CutPrefix(output.MIMEType, "image/")
		if !isImage || output.File != "" {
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
