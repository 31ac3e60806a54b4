// Loads the console. It imports nothing ahead of that, so that it can still speak when another file fails to arrive.
const retryMs = 3000;

import("./main.js").catch((error) => {
  Object.assign(document.querySelector("#outage") ?? {}, { hidden: false, textContent: `The console could not load, and will try again. ${error}` });
  // Reloading while the server is down would replace this page with the browser's own.
  setInterval(() => fetch(".", { method: "HEAD" }).then(({ ok }) => ok && location.reload(), () => {}), retryMs);
});
