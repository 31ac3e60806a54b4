package console

import (
	"net/http"
	"testing"
)

func TestWorkbenchInFirefox(t *testing.T) {
	s := serve(t, "")
	page := openFirefox(t, s.link)
	page.click("#code")
	page.press("if 1:" + foxEnter + "print(6 * 7)")
	page.shows("#code .token-keyword", "if")
	page.press(foxControl + "a")
	page.press(foxTab)
	page.shows("#code", "    if 1:\n        print")
	page.press(foxControl + "z")
	page.until("%s.innerText.startsWith(%q)", find("#code"), "if 1:\n    print")

	page.press(foxControl + "f")
	page.press("6" + foxTab)
	page.click(".cm-search [name=replace]")
	page.press("9")
	page.click(".cm-search [name=replaceAll]")
	page.press(foxControl + foxEnter)
	page.click("dialog .primary")
	page.shows(".stdout", "63")
	page.click("#code")
	page.press(foxEscape)
	page.press(foxEscape + foxTab)
	page.until("!%s.contains(document.activeElement)", find("#editor"))

	page.until("(%s)", hearFrames)
	s.process.Want(t, http.StatusOK, "POST /api/execute?title=Page", map[string]any{
		"language": "python", "code": displaying(newCanary(t).page()), "last_value": true,
	})
	page.shows("#runs li:first-child", "Page", "Success")
	page.click("#runs button")
	page.until("window.heard.includes(%q)", confined)
}
