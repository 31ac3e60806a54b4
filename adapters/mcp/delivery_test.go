package mcp

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

type fakeSaver struct{ err error }

func (f fakeSaver) Save(id string, _ []core.File) (string, error) {
	if f.err != nil {
		return "", f.err
	}
	return "/saved/" + id, nil
}

func noise(width, height int) image.Image {
	picture := image.NewGray(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix)
	return picture
}

func asPNG(t *testing.T, picture image.Image) []byte {
	var out bytes.Buffer
	require.NoError(t, png.Encode(&out, picture))
	return out.Bytes()
}

func showing(images ...[]byte) core.Result {
	result := core.Result{ID: "run", Status: core.StatusOK}
	for _, data := range images {
		result.Outputs = append(result.Outputs, core.Output{MIMEType: "image/png", Data: base64.StdEncoding.EncodeToString(data)})
	}
	return result
}

func TestAnImageArrivesOnceAndIsSaved(t *testing.T) {
	data := asPNG(t, noise(60, 40))
	result := showing(data, data)
	result.Outputs[1].File, result.Files = "figure-1.png", []core.File{core.NewFile("figure-1.png", data)}
	got, answer := deliverWith(t, result, Options{Files: fakeSaver{}})
	require.Len(t, answer.images, 2)
	assert.Equal(t, data, answer.images[0].Data)
	assert.Equal(t, []core.File{{Path: "figure-1.png", SavedAt: "/saved/run/figure-1.png", Size: core.Size(len(data))}}, got.Files)
	for _, form := range []string{answer.text, answer.data} {
		assert.Less(t, len(form), 1000)
		assert.Contains(t, form, "figure-2.png is attached as image 1.")
		assert.Contains(t, form, "/saved/run/figure-2.png")
	}
}

func TestImagesAreMadeToFit(t *testing.T) {
	var photo, animation bytes.Buffer
	require.NoError(t, jpeg.Encode(&photo, noise(30, 20), nil))
	require.NoError(t, gif.Encode(&animation, noise(30, 20), nil))
	result := showing(asPNG(t, noise(4000, 1000)), asPNG(t, noise(1000, 1000)), asPNG(t, noise(20_000, 1)), photo.Bytes(), animation.Bytes())
	result.Stdout = strings.Repeat("<", 50_000)
	_, answer := deliverWith(t, result, Options{})
	require.Len(t, answer.images, 5)
	for i, shape := range []float64{4, 1, maxSide, 1.5, 1.5} {
		picture, format, err := image.Decode(bytes.NewReader(answer.images[i].Data))
		require.NoError(t, err)
		size := picture.Bounds().Size()
		assert.Equal(t, "image/"+format, answer.images[i].MIMEType)
		assert.LessOrEqual(t, size.X, maxSide)
		assert.InEpsilon(t, shape, float64(size.X)/float64(size.Y), 0.02)
	}
}

func TestWhatCannotBeShownIsNamed(t *testing.T) {
	good := asPNG(t, noise(60, 40))
	huge := slices.Clone(good)
	binary.BigEndian.PutUint32(huge[16:], 20_000)
	binary.BigEndian.PutUint32(huge[20:], 20_000)
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	var scans bytes.Buffer
	require.NoError(t, jpeg.Encode(&scans, noise(8, 8), nil))
	scans.WriteString(strings.Repeat("\xff\xda", 100))
	drawing := core.Result{Status: core.StatusOK, Outputs: []core.Output{{MIMEType: "image/svg+xml", Data: "<svg/>"}}}
	for _, test := range []struct {
		result core.Result
		note   string
		images int
	}{
		{showing([]byte("<html>")), "not a valid", 0},
		{showing(nil), "not a valid", 0},
		{showing(good[:len(good)/2]), "not a valid", 0},
		{showing(huge), "20000 by 20000 pixels", 0},
		{showing(scans.Bytes()), "too many scans", 0},
		{showing(slices.Repeat([][]byte{good}, 13)...), "figure-13.png is not shown", 12},
		{drawing, "figure-1.svg is not shown", 0},
	} {
		_, answer := deliverWith(t, test.result, Options{})
		assert.Len(t, answer.images, test.images, test.note)
		assert.Contains(t, answer.text, test.note)
		assert.Contains(t, answer.data, test.note)
	}
}

func TestAFailedRunSaysThatItsImagesMayBeDropped(t *testing.T) {
	result := showing(asPNG(t, noise(6, 4)))
	result.Status = core.StatusError
	_, text := deliver(t, result)
	assert.Contains(t, text, "Images drawn: 1.")
}

func TestHTMLGoesBeforeTextIsCut(t *testing.T) {
	table := func(text, html int) core.Result {
		return core.Result{Status: core.StatusOK, Outputs: []core.Output{
			{MIMEType: "text/html", Data: strings.Repeat("h", html)}, {MIMEType: "text/plain", Data: strings.Repeat("t", text) + "end"},
		}}
	}
	got, text := deliver(t, table(10, 10))
	assert.Equal(t, table(10, 10).Outputs, got.Outputs)
	assert.Contains(t, text, "tttend")

	got, _ = deliver(t, table(30_000, 30_000))
	assert.Equal(t, table(30_000, 0).Outputs[1:], got.Outputs)

	got, _ = deliver(t, table(300_000, 10))
	require.Len(t, got.Outputs, 1)
	assert.Regexp(t, `(?s)^ttt.*bytes omitted.*tend$`, got.Outputs[0].Data)
	assert.Contains(t, got.Message, cutNote)
}

func TestSavedFilesHaveTheirPathsWhateverTheirSize(t *testing.T) {
	result := core.Result{ID: "run", Status: core.StatusOK, Files: []core.File{core.NewFile("big", make([]byte, core.MiB)), core.NewFile("empty", nil)}}
	got, answer := deliverWith(t, result, Options{Files: fakeSaver{}})
	assert.Equal(t, []core.File{{Path: "big", SavedAt: "/saved/run/big", Size: core.MiB}, {Path: "empty", Encoding: "utf-8", SavedAt: "/saved/run/empty"}}, got.Files)
	assert.Contains(t, answer.data, `"bytes":1048576`)
	assert.Equal(t, 1, strings.Count(answer.data, `"content":""`))
	assert.Contains(t, answer.text, `file "big" (1 MiB), saved at /saved/run/big`)

	got, answer = deliverWith(t, result, Options{Files: fakeSaver{errors.New("disk full")}})
	assert.False(t, answer.isError)
	assert.Contains(t, got.Message, "could not be saved on the user's machine (disk full)")
	assert.NotContains(t, answer.data, "saved_at")
}
