package console

import "testing"

func TestEditorInFirefox(t *testing.T) {
	page := openFirefox(t, serve(t, "").link)
	page.click("#code")
	page.press("if 1:" + foxEnter + "print(6 * 7)" + foxEnd + foxControl + foxEnter)
	page.click("dialog .primary")
	page.shows(".stdout", "42")
	page.click("#code")
	page.press(foxEscape + foxTab)
	page.until("!%s.contains(document.activeElement)", find("#editor"))
}
