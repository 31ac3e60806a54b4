// The backend keeps the token, names its end user, and passes on only what it means to offer.
import { createHash, randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";

/** @typedef {import("node:http").IncomingMessage} Request */
/** @typedef {import("node:http").ServerResponse} Reply */

const { SANDBOX_URL = "http://127.0.0.1:8080", APP_TOKEN, PORT = "3000" } = process.env;
if (!APP_TOKEN) throw new Error("Set APP_TOKEN to the output of: sandbox token add --replace webapp");

const MAX_BODY = 100_000;
const FILES = new Map([
  ["GET /", ["index.html", "text/html; charset=utf-8"]],
  ["GET /page.js", ["page.js", "text/javascript"]],
  ["GET /style.css", ["style.css", "text/css"]],
]);
const ACTIONS = new Map([
  ["POST /check", "/api/check"],
  ["POST /run", "/api/execute"],
]);

/**
 * Stands in for your app's sign-in. The name goes into the audit log, so it is not the cookie itself.
 * @param {Request} request
 */
function userOf(request) {
  const visitor = request.headers.cookie?.match(/(?:^|; )visitor=([\w-]{36})/)?.[1];
  return visitor && createHash("sha256").update(visitor).digest("hex").slice(0, 32);
}

/** @param {Reply} reply @param {number} status @param {string} detail */
function refuse(reply, status, detail) {
  reply.writeHead(status, { "Content-Type": "application/problem+json" }).end(JSON.stringify({ status, detail }));
}

/** @param {Reply} reply @param {string} user @param {string} path @param {object} body */
async function callSandbox(reply, user, path, body) {
  // A run's stream stays open while it waits for approval too. A visitor who leaves closes it, which cancels the run.
  const left = new AbortController();
  reply.on("close", () => left.abort());
  const answer = await fetch(SANDBOX_URL + path, {
    method: "POST",
    headers: { Authorization: `Bearer ${APP_TOKEN}`, "X-Sandbox-User": user, Accept: "text/event-stream, application/json" },
    body: JSON.stringify(body),
    signal: left.signal,
  });
  reply.writeHead(answer.status, { "Content-Type": answer.headers.get("Content-Type") ?? "" });
  // If either side breaks off, this closes the other, and the page says so.
  await pipeline(answer.body ?? [], reply).catch(() => {});
}

/** @param {Request} request @param {Reply} reply */
async function handle(request, reply) {
  const route = `${request.method} ${request.url}`;
  const user = userOf(request);
  const file = FILES.get(route);
  if (file) {
    if (!user) reply.setHeader("Set-Cookie", `visitor=${randomUUID()}; HttpOnly; SameSite=Strict`);
    const content = await readFile(new URL(`public/${file[0]}`, import.meta.url));
    return reply.writeHead(200, { "Content-Type": file[1], "Content-Security-Policy": "default-src 'self'" }).end(content);
  }
  if (!user) return refuse(reply, 401, "Load the page first.");

  const action = ACTIONS.get(route);
  if (!action) return refuse(reply, 404, "There is no such page.");
  // Another site's form can't send this type.
  if (request.headers["content-type"] !== "application/json") return refuse(reply, 415, "Send JSON.");
  if (!(Number(request.headers["content-length"]) <= MAX_BODY)) return refuse(reply, 413, "The program is too long.");
  const { language, code } = /** @type {{language?: unknown, code?: unknown}} */ (await json(request).catch(() => null) ?? {});
  return callSandbox(reply, user, action, { language, code, timeout: 10 });
}

const server = createServer((request, reply) => {
  handle(request, reply).catch(() => refuse(reply, 502, "The sandbox did not answer: is sandbox serve running?"));
});
server.listen(Number(PORT), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`Open http://127.0.0.1:${port}`);
});
