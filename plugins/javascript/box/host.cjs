// The socket to the host.
"use strict";

const { Buffer } = require("node:buffer");
const { closeSync, read: readLater, readSync, writeSync } = require("node:fs");
const { chdir, env } = require("node:process");

// A cell may replace any global.
const { Number } = globalThis;

const HOST = 3;
// In an awake session, servers and timers go on between cells, and errors are returned as data.
const IS_AWAKE = Boolean(env.SANDBOX_AWAKE);
const exit = process.exit.bind(process); // A session replaces the original.

/** @param {string} message */
function send(message) {
  writeSync(HOST, `${Buffer.byteLength(message)}\n${message}`);
}

/** @param {number} length */
function read(length) {
  const bytes = Buffer.alloc(length);
  for (let filled = 0; filled < length; ) {
    const count = readSync(HOST, bytes, filled, length - filled, null);
    if (count === 0) exit(0); // The box is no longer needed.
    filled += count;
  }
  return bytes.toString();
}

/**
 * Lets the event loop run until a message has come.
 * @param {(message: string[]) => void} take
 */
function receiveLater(take) {
  const first = Buffer.alloc(1);
  readLater(HOST, first, 0, 1, null, (_error, count) => take(receive(first.toString("latin1", 0, count))));
}

/**
 * Blocks until a message has come, and gives its fields.
 * @param {string} [header] what has been read of it
 */
function receive(header = "") {
  while (!header.endsWith("\n")) header += read(1);
  const message = read(Number(header)).split("\0");
  return message[0] === "context" ? enter(message) : message;
}

/**
 * Gives this process the folder and the environment variables at the start of a message, and returns the rest.
 * @param {string[]} message
 */
function enter([, folder, count, ...rest]) {
  if (folder) chdir(folder);
  for (const change of rest.splice(0, Number(count))) {
    const [name, ...value] = change.split("=");
    if (value.length > 0) env[name] = value.join("=");
    else delete env[name];
  }
  return rest;
}

module.exports = { IS_AWAKE, send, receive, receiveLater, exit, close: () => closeSync(HOST) };
