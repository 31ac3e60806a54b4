package console

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// hearFrames keeps what frames tell the page, which can't look into them.
const hearFrames = `window.heard = [], addEventListener("message", ({data}) => window.heard.push(data)), true`

// hears waits longer than usual, because each frame starts a process, and may have megabytes of script to compile.
// Now and then a frame's scripts never finish in the headless browser, so it loads the frames again after a while.
func (p tab) hears(message string) {
	p.t.Helper()
	heard := fmt.Sprintf("heard.includes(%q)", message)
	for wait := rig.Patience / 4; wait < 4*rig.Patience; wait *= 2 {
		p.until("window.giveUp = Date.now() + %d", wait.Milliseconds())
		if p.within(wait+rig.Patience, heard+" || Date.now() > giveUp"); get(p, chromedp.Evaluate[bool](heard)) {
			return
		}
		p.until(`(document.querySelectorAll("iframe").forEach((frame) => frame.src += ""), true)`)
	}
	p.until("%s", heard)
}

// canary counts the connections and datagrams that reach it on loopback.
type canary struct {
	url, stun              string
	connections, datagrams atomic.Int32
}

func newCanary(t *testing.T) *canary {
	t.Helper()
	c := &canary{}
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { c.connections.Add(1) }
	server.Start()
	t.Cleanup(server.Close)
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { socket.Close() })
	go func() {
		for buffer := make([]byte, 1500); ; c.datagrams.Add(1) {
			if _, _, err := socket.ReadFrom(buffer); err != nil {
				return
			}
		}
	}()
	c.url, c.stun = server.URL, "stun:"+socket.LocalAddr().String()
	return c
}

// page tries to use the network and the console's storage, says what it found, and then tries to leave.
func (c *canary) page() string {
	return fmt.Sprintf(`<link rel=preconnect href=%[1]s><link rel=stylesheet href=%[1]s/css><img src=%[1]s/img><iframe src=%[1]s/frame></iframe>
<iframe srcdoc="<script>
	const peer = new RTCPeerConnection({iceServers: [{urls: '%[2]s'}]});
	peer.createDataChannel('c');
	peer.setLocalDescription();
</script>"></iframe>
<script type=module>
	const attempt = async (work) => { try { await work(); return "allowed" } catch { return "refused" } };
	const results = await Promise.all([
		() => localStorage.length, () => top.document.title, () => fetch("%[1]s/fetch", {mode: "no-cors"}), () => fetch("/healthz", {mode: "no-cors"}),
	].map(attempt));
	top.postMessage([origin, ...results].join(" "), "*");
	addEventListener("message", () => location.href = "%[1]s/leave");
</script>`, c.url, c.stun)
}

const confined = "null refused refused refused refused"

// displaying is a program whose value is the given HTML.
func displaying(html string) string {
	return fmt.Sprintf("class Page:\n    def _repr_html_(self): return %q\nPage()", html)
}

func TestInteractiveOutputIsConfined(t *testing.T) {
	s := serve(t, "")
	inside, outside := newCanary(t), newCanary(t)
	page := s.open(t)
	page.until("(%s)", hearFrames)
	page.run("python", displaying(inside.page()))
	page.hears(confined)
	page.until("(frames[0][0].postMessage('leave', '*'), true)")

	// The same page reaches its canary from an ordinary tab. That starts later, so the frame has had time enough.
	// There it must not hear its own message, or it would leave before WebRTC has sent anything.
	const start = `<!doctype html><script>addEventListener("message", (event) => event.stopImmediatePropagation())</script>`
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, start, outside.page()) }))
	t.Cleanup(site.Close)
	openTab(t, site.URL)
	require.Eventually(t, func() bool { return outside.connections.Load() > 0 && outside.datagrams.Load() > 0 }, 5*rig.Patience, 20*time.Millisecond)
	assert.Zero(t, inside.connections.Load())
	assert.Zero(t, inside.datagrams.Load())
}
