package console

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// tab is a page in a window of its own, used as a person uses it.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// openTab goes to an address. The test fails if the page throws, or breaks its Content-Security-Policy.
func openTab(t *testing.T, address string) tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(useBrowser(t))
	messages := chromedp.Console(ctx)
	var watch sync.WaitGroup
	watch.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			// The browser logs each refused request, and tests bring those about.
			if message.Type == chromedp.ConsoleException || message.Type == "error" && !strings.HasPrefix(message.Text, "Failed to load resource") {
				t.Errorf("the browser's console says: %s", message)
			}
		}
	})
	t.Cleanup(func() { closeTab(); watch.Wait() })
	p := tab{t, ctx}
	p.do(chromedp.Navigate(address))
	return p
}

func get[T any](p tab, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, rig.Patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	require.NoError(p.t, err)
	return value
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	get(p, chromedp.Steps(steps...))
}

// loading does something that loads the page anew, and waits for that.
func (p tab) loading(act func()) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, rig.Patience)
	defer cancel()
	loads := chromedp.Events(ctx, page.LoadEventFired)
	act()
	for _, err := range loads {
		require.NoError(p.t, err)
		break
	}
}

// until waits for an expression to be true.
func (p tab) until(format string, args ...any) {
	p.t.Helper()
	p.within(rig.Patience, fmt.Sprintf(format, args...))
}

func (p tab) within(limit time.Duration, expression string) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, rig.CallLimit)
	defer cancel()
	for deadline := time.Now().Add(limit); ; time.Sleep(15 * time.Millisecond) {
		// The browser gives an error while the page loads anew.
		done, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("!!("+expression+")"))
		if done {
			return
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("never true (%v): %s\nThe page says:\n%.3000s", err, expression, p.text("body"))
		}
	}
}

func find(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

// literal writes a string as JavaScript does.
func literal(text string) []byte {
	encoded, _ := json.Marshal(text) // a string always encodes
	return encoded
}

func (p tab) text(selector string) string {
	p.t.Helper()
	return get(p, chromedp.Evaluate[string](find(selector)+".innerText"))
}

func (p tab) code() string {
	p.t.Helper()
	return get(p, chromedp.Evaluate[string](`import("./assets/editor.js").then(({editor}) => editor.text)`, chromedp.EvalAwaitPromise))
}

// shows waits until an element is visible and has each text in it.
func (p tab) shows(selector string, texts ...string) {
	p.t.Helper()
	awaitShown(p.t, p.until, selector, texts)
}

func awaitShown(t *testing.T, until func(format string, args ...any), selector string, texts []string) {
	t.Helper()
	until("%s?.checkVisibility()", find(selector))
	for _, text := range texts {
		until("%s?.innerText.includes(%q)", find(selector), text)
	}
}

// lacks waits until an element is hidden or gone.
func (p tab) lacks(selector string) {
	p.t.Helper()
	p.until("!%s?.checkVisibility()", find(selector))
}

// click uses the mouse, on a place that nothing covers. Lists are redrawn as news comes, so it holds no node.
func (p tab) click(selector string) {
	p.t.Helper()
	p.until(`(element => {
		if (!element?.checkVisibility() || element.disabled) return false;
		element.scrollIntoView({block: "nearest"});
		const box = element.getBoundingClientRect();
		window.aim = [box.x + box.width / 2, box.y + box.height / 2];
		return element.contains(document.elementFromPoint(...aim));
	})(%s)`, find(selector))
	aim := get(p, chromedp.Evaluate[[]float64]("aim"))
	p.do(chromedp.MouseClickXY(aim[0], aim[1]))
}

// fill replaces a control's text, as pasting does.
func (p tab) fill(selector, text string) {
	p.t.Helper()
	p.shows(selector)
	p.until("(%[1]s.focus(), %[1]s.select?.(), document.activeElement === %[1]s)", find(selector))
	if get(p, chromedp.Evaluate[bool](find(selector)+".isContentEditable")) {
		p.press("a", chromedp.ModifierCtrl)
		p.until(`(clipboardData => (clipboardData.setData("text/plain", %s), !%s.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}))))(new DataTransfer)`,
			literal(text), find(selector))
		return
	}
	_, err := chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(p.t, err)
}

func (p tab) pick(selector, value string) {
	p.t.Helper()
	p.shows(selector)
	p.until(`(%[1]s.value = %[2]q, %[1]s.dispatchEvent(new Event("input", {bubbles: true})), %[1]s.value === %[2]q)`, find(selector), value)
}

func (p tab) press(keys string, modifiers ...chromedp.Modifier) {
	p.t.Helper()
	for _, key := range keys {
		// As from a real keyboard, the text comes with the key, so that a page that handles the key stops the text.
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = kb.Keys[key].Text
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			chromedp.KeyModifiers(modifiers...)(event)
			_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, *event)
			require.NoError(p.t, err)
		}
	}
}

// answer clicks a button of the open dialog.
func (p tab) answer(label string) {
	p.t.Helper()
	p.click(fmt.Sprintf("dialog [value=%q]", label))
}

// write puts code in the editor.
func (p tab) write(language, code string) {
	p.t.Helper()
	p.pick("#language", language)
	p.fill("#code", code)
}

// run writes code, presses Run and confirms.
func (p tab) run(language, code string) {
	p.t.Helper()
	p.write(language, code)
	p.click("#run")
	p.answer("Run")
	p.lacks("dialog")
}

func (p tab) save(title string) {
	p.t.Helper()
	p.fill("#title", title)
	p.click("#save")
	p.shows("#saved", "Saved")
}

// fitsWidth checks that nothing makes the page scroll sideways.
func (p tab) fitsWidth() {
	p.t.Helper()
	assert.Zero(p.t, get(p, chromedp.Evaluate[int]("document.documentElement.scrollWidth - document.documentElement.clientWidth")))
}
