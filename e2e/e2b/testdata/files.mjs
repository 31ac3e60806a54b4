import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";

export async function writeAndRead(sandbox) {
  const { files } = sandbox;
  const written = await files.write("a/b/é 1.txt", "é\r\n");
  assert.deepEqual([written.name, written.path, written.type], ["é 1.txt", "/home/user/a/b/é 1.txt", "file"]);
  assert.equal(await files.read("~/a/b/é 1.txt"), "é\r\n");
  assert.equal(await sh(sandbox, "stat -c %U a/b/*"), "user\n");
  await files.write("/tmp/empty", "");
  assert.equal(await files.read("/tmp/empty"), "");

  const names = ["many/1", 'many/deep/"2"', "/tmp/many/3"];
  const several = await files.write(names.map((path) => ({ path, data: path })));
  assert.deepEqual(several.map((file) => file.path), ["/home/user/many/1", '/home/user/many/deep/"2"', "/tmp/many/3"]);
  for (const name of names) assert.equal(await files.read(name), name);
  const crowd = Array.from({ length: isNewest() ? 130 : 3 }, (_, i) => ({ path: `crowd/${i}`, data: `${i}` }));
  await files.writeFiles(crowd, { useOctetStream: true });
  assert.equal((await files.list("crowd")).length, crowd.length);

  const data = randomBytes(1_000_000);
  const same = async (got) => assert.ok(data.equals(Buffer.from(await new Response(got).arrayBuffer())));
  await files.write("streamed", new Blob([data]).stream());
  await files.write("gzipped", new Blob([data]), { gzip: true });
  await same(await files.read("streamed", { format: "bytes" }));
  await same(await files.read("streamed", { format: "blob" }));
  await same(await files.read("gzipped", { format: "stream", gzip: true }));

  await fails(files.read("missing"), "FileNotFoundError", /\/home\/user\/missing/);
  await fails(files.read("a"), "InvalidArgumentError", /folder|directory/);
  await fails(files.write("/usr/new", "x"), "SandboxError", /403.*\/usr\/new/);
  await fails(files.write("/app/main.txt", "x"), "SandboxError", /403.*\/app\/main.txt.*use a path in "\/home\/user" or "\/tmp"/);
}

export async function aFullDiskIsSaidSo({ files }) {
  await fails(files.write("large", new Blob([Buffer.alloc(48 << 20)])), "NotEnoughSpaceError");
  await files.remove("large");
}

export async function aCellThatFillsTheDiskSaysSo(sandbox) {
  const fills = { python: "with open('large', 'wb') as f: f.write(bytes(48 << 20))", js: "require('fs').writeFileSync('large', Buffer.alloc(48 << 20))" };
  for (const [language, code] of Object.entries(fills)) {
    const { error, results, logs } = await sandbox.runCode(code, { language });
    await sandbox.files.remove("large");
    assert.deepEqual(results, []);
    // On docker, the error has room apart from the home.
    assert.match(error.name === "DiskFull" ? logs.stderr.join("") : error.value, /no space left/i);
  }
}

export async function folders(sandbox) {
  const { files } = sandbox;
  assert.equal(await files.makeDir("tree/inner"), true);
  assert.equal(await files.makeDir("tree/inner"), false);
  await sh(sandbox, "cd tree; printf 123 >inner/file; chmod 640 inner/file; touch -d @1700000000 inner/file; ln -s inner/file link");
  const names = async (options) => (await files.list("tree", options)).map((entry) => entry.path.replace("/home/user/tree/", "")).sort();
  assert.deepEqual(await names(), ["inner", "link"]);
  assert.deepEqual(await names({ depth: 2 }), ["inner", "inner/file", "link"]);

  const { name, type, size, mode, permissions, owner, group, modifiedTime } = await files.getInfo("tree/inner/file");
  assert.deepEqual([name, type, size, mode, permissions, owner, group, +modifiedTime], ["file", "file", 3, 0o640, "-rw-r-----", "user", "user", 1.7e12]);
  assert.equal((await files.getInfo("tree")).type, "dir");
  assert.match((await files.getInfo("tree/link")).symlinkTarget, /inner\/file$/);
  assert.equal(await files.read("tree/link"), "123");

  assert.equal((await files.rename("tree/inner", "tree/new/moved")).path, "/home/user/tree/new/moved");
  assert.deepEqual([await files.exists("tree/inner"), await files.exists("tree/new/moved/file")], [false, true]);
  await files.remove("tree");
  await files.remove("tree");
  for (const missing of [() => files.getInfo("tree"), () => files.list("tree"), () => files.rename("tree", "x"), () => files.watchDir("tree", () => {})]) {
    await fails(missing(), "FileNotFoundError");
  }
}

export async function pathsAreResolvedInTheBox(sandbox) {
  await sh(sandbox, `ln -s ${canary} to-host`);
  for (const path of [canary, `../../..${canary}`, "to-host"]) {
    await fails(sandbox.files.read(path), "FileNotFoundError");
    await sandbox.files.write(path, "the box's").catch(() => {});
    await sandbox.files.remove(path === "to-host" ? path : canary);
  }
  assert.equal(readFileSync(canary, "utf8"), "the host's");
}

export async function watch(sandbox) {
  const { files } = sandbox;
  await files.makeDir("watched/inner");
  const flat = [], deep = [];
  const handles = [
    await files.watchDir("watched", ({ type, name }) => flat.push(`${type} ${name}`)),
    await files.watchDir("watched", ({ type, name }) => deep.push(`${type} ${name}`), { recursive: true }),
  ];
  await sh(sandbox, "cd watched; echo >inner/x; echo >a; chmod 600 a; mv a b; rm b");
  await until(() => flat.includes("remove b") && deep.includes("remove b"));
  const events = ["create a", "write a", "chmod a", "rename a", "create b", "remove b"];
  assert.deepEqual([...new Set(flat)], events);
  assert.deepEqual([...new Set(deep)], ["create inner/x", "write inner/x", ...events]);
  for (const handle of handles) await handle.stop();

  // The synchronous Python SDK polls instead.
  const rpc = (method, body) => call(sandbox.sandboxId, `POST /filesystem.Filesystem/${method}`, { "X-Access-Token": sandbox.envdAccessToken }, body);
  const watcher = await (await rpc("CreateWatcher", { path: "watched" })).json();
  const poll = async () => (await (await rpc("GetWatcherEvents", watcher)).json()).events;
  assert.equal(await poll(), undefined);
  await files.makeDir("watched/polled");
  assert.deepEqual(await until(poll), [{ name: "polled", type: "EVENT_TYPE_CREATE" }]);
  assert.equal((await rpc("RemoveWatcher", watcher)).status, 200);
  assert.equal((await rpc("GetWatcherEvents", watcher)).status, 404);
}

export async function signedURLs(sandbox) {
  const post = (url, name) => {
    const body = new FormData();
    body.append("file", new Blob(["<script>"]), name);
    return fetch(url, { method: "POST", body });
  };
  const upload = await sandbox.uploadUrl("signed/a:b.html", { useSignatureExpiration: 600 });
  assert.equal((await (await post(upload, "elsewhere")).json())[0].path, "/home/user/signed/a:b.html");
  assert.equal((await (await post(await sandbox.uploadUrl(), "signed/any")).json())[0].path, "/home/user/signed/any");

  const download = await sandbox.downloadUrl("signed/a:b.html", { user: "user" });
  const response = await fetch(download);
  assert.deepEqual([await response.text(), response.headers.get("Content-Type")], ["<script>", "application/octet-stream"]);

  const changed = (url, name, text) => ((url = new URL(url)), text ? url.searchParams.set(name, text) : url.searchParams.delete(name), url);
  const expired = await sandbox.downloadUrl("signed/any", { useSignatureExpiration: -5 });
  for (const refused of [
    fetch(upload), post(download, "x"), fetch(changed(download, "path", "signed/any")), fetch(changed(download, "signature")),
    fetch(expired), fetch(changed(expired, "signature_expiration")), fetch(changed(expired, "signature_expiration", "9999999999")),
  ]) {
    assert.equal((await (await refused).json()).code, 401);
  }
}
