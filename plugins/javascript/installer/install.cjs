// Fills ROOT/node_modules from the registry: install.cjs ROOT PACKAGE...
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { npm, NO_NPM } = require("./find-npm.cjs");

/** @typedef {{urls: string[], npmrc?: Record<string, string>, certificates?: string, extraCertificates?: string}} Registry */

const OPTIONS = [
  "--ignore-scripts", "--no-bin-links", "--no-audit", "--no-fund", "--no-update-notifier", "--no-save", "--no-package-lock",
  "--loglevel=error", "--logs-max=0", "--fetch-retries=1", "--fetch-retry-mintimeout=500",
];

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  fs.writeSync(2, message);
  process.exit(1);
}

/**
 * @param {string} name
 * @param {string} content
 */
function save(name, content) {
  const file = path.join(__dirname, name);
  fs.writeFileSync(file, content);
  return file;
}

/**
 * @param {string} text
 * @param {Record<string, string>} npmrc
 */
function withoutSecrets(text, npmrc) {
  const secrets = Object.entries(npmrc).flatMap(([key, value]) => {
    if (key.endsWith("registry")) {
      const { username, password } = new URL(value);
      const login = decodeURIComponent(`${username}:${password}`);
      return username ? [Buffer.from(login).toString("base64"), password || username, decodeURIComponent(password)] : [];
    }
    return /:_\w+$/.test(key) ? [value, Buffer.from(value, "base64").toString()] : [];
  });
  return secrets.filter(Boolean).reduce((rest, secret) => rest.replaceAll(secret, "****"), text);
}

const [root, ...packages] = process.argv.slice(2);
/** @type {Registry} */
const registry = JSON.parse(fs.readFileSync(path.join(__dirname, "registry.json"), "utf8"));
if (registry.urls.length === 0) fail("Node.js has no packages of its own");

if (!npm) fail(NO_NPM);

const npmrc = registry.npmrc ?? { registry: registry.urls[0] };
if (registry.certificates) npmrc.cafile = save("ca.pem", registry.certificates);
if (registry.extraCertificates) process.env.NODE_EXTRA_CA_CERTS = save("extra-ca.pem", registry.extraCertificates);
const userconfig = save("npmrc", Object.entries(npmrc).map(([key, value]) => `${key}=${JSON.stringify(value)}\n`).join(""));

const { status, stderr } = spawnSync(
  process.execPath,
  ["--require", path.join(__dirname, "seal.cjs"), npm, "install", ...OPTIONS, `--userconfig=${userconfig}`, `--prefix=${root}`, "--", ...packages],
  { encoding: "utf8", stdio: ["ignore", "ignore", "pipe"] },
);
if (status !== 0) {
  const said = withoutSecrets(stderr ?? "", npmrc).replace(/^npm (error|ERR!) ?((Log files|You can rerun).*)?/gm, "").trim().slice(0, 500);
  fail(`npm said (${said}): check each name and version, and that the registry has all that they depend on`);
}
// It records where each package came from, which may be an address with a password.
fs.rmSync(path.join(root, "node_modules/.package-lock.json"), { force: true });
