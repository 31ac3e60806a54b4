package console

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSignInInFirefox(t *testing.T) {
	s := serve(t, "")
	page := openFirefox(t, s.URL)
	turnTo := func(window any) { page.call("WebDriver:SwitchToWindow", map[string]any{"handle": window}) }
	first := page.call("WebDriver:GetWindowHandle", map[string]any{})
	page.click("#token")
	page.press(s.link + foxEnter)
	page.shows("#who", "admin")

	second := page.call("WebDriver:NewWindow", map[string]any{"type": "tab"}).(map[string]any)["handle"]
	turnTo(second)
	page.navigate(s.URL + "/#token=" + s.AddToken(t, "leaver"))
	page.shows("#who", "leaver")
	require.Zero(t, s.CLI(t, "token", "revoke", "leaver").ExitCode)
	page.shows("#sign-in-problem", "revoked")
	page.navigate(s.URL + "/#token=" + s.AddToken(t, "other"))
	page.shows("#who", "other")

	turnTo(first)
	page.call("WebDriver:Refresh", map[string]any{})
	page.shows("#who", "admin")
	page.click("#sign-out")
	for _, window := range []any{first, second} {
		turnTo(window)
		page.shows("#sign-in")
		assert.Equal(t, "[{},{}]", page.eval(stored))
	}
}
