// A plugin for awk that uses neither the SDK nor a gRPC library. Its arguments are the faults that it should have.
const http2 = require("node:http2");

const has = (fault) => process.argv.includes(fault);

// Protocol buffers: a field is a number, a string, or an array of fields.
const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >>> 7)]);
function field(id, value) {
  if (typeof value === "number") return Buffer.from([...varint(id << 3), ...varint(value)]);
  const bytes = Array.isArray(value) ? Buffer.concat(value) : Buffer.from(value);
  return Buffer.concat([Buffer.from([...varint((id << 3) | 2), ...varint(bytes.length)]), bytes]);
}
function decode(bytes) {
  const fields = {};
  let at = 0;
  const next = () => (bytes[at] < 128 ? bytes[at++] : (bytes[at++] & 127) + 128 * next());
  while (at < bytes.length) {
    const [tag, n] = [next(), next()];
    fields[tag >> 3] = tag & 7 ? bytes.subarray(at, (at += n)) : n;
  }
  return fields;
}
function sourceOf(request) {
  const file = decode(request[2]);
  return { path: String(file[1]), content: file[2] ?? Buffer.alloc(0) };
}

let calls = 0;
const methods = {
  Describe: () => [
    field(1, 1),
    field(2, has("unstable") ? String(process.pid) : "0.1"),
    field(3, [
      field(1, "awk"),
      field(3, has("taken") ? ".sh" : ".awk"),
      ...(has("capability") ? [field(4, "telepathy")] : []),
      field(5, [field(1, "awk")]),
      ...(has("pattern") ? [field(7, [field(1, "(?<=x)"), field(2, "memory")])] : []),
      field(9, `BEGIN { print "${has("greeting") ? "hi" : "hello"}" }`),
    ]),
  ],
  Inspect(request) {
    const { content } = sourceOf(request);
    if (has("crash") && content.includes("([{")) {
      console.error("too deep");
      process.exit(1);
    }
    if (has("line") && content.length === 0) return [field(1, [field(1, "empty"), field(2, 7), field(3, 1)])];
    return has("stateful") ? [field(2, String(calls++))] : [];
  },
  Plan(request) {
    const { path, content } = sourceOf(request);
    if (has("wrapper")) {
      return [
        field(1, [field(1, "support/bin/awk"), field(2, "#!/bin/sh\necho wrapper $$\n")]),
        field(3, [field(1, "awk"), field(2, [field(1, "PATH"), field(2, "${BOX}/support/bin:/usr/bin")])]),
      ];
    }
    return [
      field(1, [field(1, (has("escape") ? "work/../../" : "work/") + path), field(2, content)]),
      field(3, ["${TOOLCHAIN}", "-f", "${SOURCE}"].map((word) => field(1, word))),
    ];
  },
};

const server = http2.createServer().on("stream", (stream, headers) => {
  const response = { ":status": 200, "content-type": "application/grpc" };
  const method = methods[headers[":path"].replace("/sandbox.plugin.v1.Plugin/", "")];
  stream.on("error", () => {});
  if (!method) return stream.respond({ ...response, "grpc-status": 12 }, { endStream: true });
  const chunks = [];
  stream.on("data", (chunk) => chunks.push(chunk));
  stream.on("end", () => {
    // A gRPC message follows a byte for compression and four for its length.
    const reply = Buffer.concat([Buffer.alloc(5), ...method(decode(Buffer.concat(chunks).subarray(5)))]);
    reply.writeUInt32BE(reply.length - 5, 1);
    stream.respond(response, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": 0 })).end(reply);
  });
});
const socket = `${process.env.PLUGIN_UNIX_SOCKET_DIR}/socket`;
server.listen(socket, () => console.log(`1|${has("version") ? 2 : 1}|unix|${socket}|grpc`));
if (!has("deaf")) process.stdin.on("end", () => process.exit(0)).resume();
