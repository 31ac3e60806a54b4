package console

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLibrary(t *testing.T) {
	page := serve(t, "").open(t)
	page.write("bash", "echo needle")
	page.save("Script")
	page.click("#new")
	page.pick("#type", "markdown")
	page.fill("#code", "# Notes")
	page.save("Notes")
	page.shows("#library", "Script", "Notes")
	page.lacks("#run")

	page.fill("#search", "NEEDLE")
	page.lacks("#library li + li")
	page.click("#library button")
	page.click("#run")
	page.answer("Run")
	page.shows(".stdout", "needle")
	page.shows("#runs", "Script")

	page.click("#delete")
	page.answer("Delete")
	page.shows("#library-empty", "Nothing matches")
	page.fill("#search", "o")
	page.click("#library button")
	page.shows("#code", "# Notes")
	page.lacks("#run")
}

func TestEditsAreNotLost(t *testing.T) {
	s := serve(t, "")
	page, other := s.open(t), s.open(t)
	page.write("bash", "echo 1")
	page.click("#new")
	page.answer("Cancel")
	page.lacks("dialog")
	assert.Equal(t, "echo 1", page.code())
	page.save("Shared")

	other.click("#library button")
	other.shows("#saved", "Saved")
	page.fill("#code", "echo mine")
	other.fill("#code", "echo theirs")
	other.save("Renamed")
	page.shows("#library", "Renamed")
	page.click("#save")
	page.answer("Save as a copy")
	page.shows("#library", "Shared", "Renamed")
	assert.Equal(t, "echo mine", page.code())
	assert.Equal(t, "echo theirs", other.code())

	other.click("#library li:first-child:not(:only-child) button")
	other.shows("#code", "echo mine")
	other.click("#delete")
	other.answer("Delete")
	page.shows("#saved", "Edited")
	assert.Equal(t, "echo mine", page.code())
}
