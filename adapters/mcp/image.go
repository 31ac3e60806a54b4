package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // for image.Decode
)

const (
	// maxSide is the longest side that models take without scaling an image down themselves.
	maxSide = 1568
	// minSide is where shrinking stops being of use.
	minSide = 200

	// A few bytes from a box can claim gigabytes of pixels, or hours of passes over them.
	maxPixels      = 25_000_000
	maxDecodedSide = 1 << 15
	maxJPEGScans   = 32
)

// decoding lets one image at a time take up memory.
var decoding sync.Mutex

var errNotAnImage = errors.New("it is not a valid PNG, JPEG, GIF or WebP image")

// imageBudget is what is left of a result's allowance for images.
type imageBudget struct{ bytes, pixels int }

// fit gives an image that decodes in full, under its true type and in at most size bytes, and takes it from the budget.
func (r *imageBudget) fit(data []byte, size int) (_ *sdk.ImageContent, err error) {
	// A decoder's flaw on a box's bytes must not end the server.
	defer func() {
		if recover() != nil {
			err = errNotAnImage
		}
	}()
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	side := max(config.Width, config.Height)
	switch {
	case err != nil || min(config.Width, config.Height) <= 0:
		return nil, errNotAnImage
	case side > maxDecodedSide || config.Width*config.Height > maxPixels:
		return nil, fmt.Errorf("at %d by %d pixels it is too large: draw it smaller", config.Width, config.Height)
	case config.Width*config.Height > r.pixels:
		return nil, errors.New("the images together have too many pixels: draw them smaller")
	case format == "jpeg" && bytes.Count(data, []byte{0xff, 0xda}) > maxJPEGScans:
		return nil, errors.New("it has too many scans: save it as a plain JPEG or as PNG")
	}
	r.pixels -= config.Width * config.Height

	decoding.Lock()
	defer decoding.Unlock()
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil || picture.Bounds().Empty() {
		return nil, errNotAnImage
	}
	content := &sdk.ImageContent{MIMEType: "image/" + format, Data: data}
	// Of a GIF or a WebP, only the first frame has been checked.
	if side > maxSide || len(data) > size || (format != "png" && format != "jpeg") {
		if content, err = encodeWithin(picture, min(side, maxSide), size, format != "jpeg"); err != nil {
			return nil, err
		}
	}
	r.bytes -= len(content.Data)
	return content, nil
}

// encodeWithin gives up sharpness first, and then pixels.
func encodeWithin(picture image.Image, side, size int, tryPNG bool) (*sdk.ImageContent, error) {
	var out bytes.Buffer
	picture = shrink(picture, side)
	if tryPNG && png.Encode(&out, picture) == nil && out.Len() <= size {
		return &sdk.ImageContent{MIMEType: "image/png", Data: out.Bytes()}, nil
	}
	for {
		out.Reset()
		if err := jpeg.Encode(&out, picture, &jpeg.Options{Quality: 80}); err != nil {
			return nil, err
		}
		if out.Len() <= size {
			return &sdk.ImageContent{MIMEType: "image/jpeg", Data: out.Bytes()}, nil
		}
		if side = side * 7 / 10; side < minSide {
			return nil, errors.New("there is no room for it: show fewer images at once")
		}
		picture = shrink(picture, side)
	}
}

// shrink puts a picture on white, with the given long side. Halving at most in each step keeps thin lines, without the
// large buffer of a kernel scaler.
func shrink(picture image.Image, side int) image.Image {
	for {
		from := picture.Bounds()
		long := max(from.Dx(), from.Dy())
		next := max(side, long/2)
		smaller := image.NewRGBA(image.Rect(0, 0, max(1, from.Dx()*next/long), max(1, from.Dy()*next/long)))
		draw.Draw(smaller, smaller.Rect, image.White, image.Point{}, draw.Src)
		draw.ApproxBiLinear.Scale(smaller, smaller.Rect, picture, from, draw.Over, nil)
		if picture = smaller; next == side {
			return picture
		}
	}
}
