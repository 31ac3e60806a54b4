// The script of the frame that shows a run's interactive HTML. console.go puts it in a page that has no origin and may
// load nothing. The HTML goes into a second frame inside that one, because only the policy of the page around a frame
// can stop it from going to another address.

/** Runs before the HTML's own scripts. */
function prepare() {
  // A content security policy does not cover WebRTC.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) Reflect.deleteProperty(window, name);
  const page = document.documentElement;
  new ResizeObserver(() => parent.postMessage(page.offsetHeight, "*")).observe(page);
}

const inner = document.createElement("iframe");
inner.sandbox.add("allow-scripts");
inner.title = "Output";
inner.style.cssText = "position: fixed; inset: 0; width: 100%; height: 100%; border: 0";

addEventListener("message", ({ source, data }) => {
  if (source === inner.contentWindow) {
    parent.postMessage(Number(data), "*");
  } else if (source === parent) {
    // The end tag is split because this file stands in a script element.
    inner.srcdoc = `<style>html { font: 13px system-ui, sans-serif }</style><script>(${prepare})()</${"script"}>${data}`;
    document.body.append(inner);
  }
});
