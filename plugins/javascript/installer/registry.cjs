// Runs on the host, and prints those of the user's npm settings that an install needs. npm itself won't print a token.
"use strict";

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

/** @param {string} file */
function read(file) {
  return fs.readFileSync(file.replace(/^~(?=\/)/, os.homedir()), "utf8");
}

/**
 * @param {string} file
 * @returns {Record<string, string>}
 */
function readNpmrc(file) {
  const lines = fs.existsSync(file) ? read(file).matchAll(/^\s*([^\s;#=]+)[ \t]*=[ \t]*(?:"(.*)"|'(.*)'|([^;#\r\n]*))/gm) : [];
  /** @param {string} text */
  const expand = (text) => text.trim().replace(/\$\{(\w+)\??\}/g, (_, name) => process.env[name] ?? "");
  return Object.fromEntries([...lines].map(([, key, ...values]) => [expand(key), expand(values.join(""))]));
}

function readSettings() {
  /** @type {Record<string, string>} */
  const variables = {};
  for (const [name, value] of Object.entries(process.env)) {
    const key = /^npm_config_(.+)/i.exec(name)?.[1];
    if (key && value) variables[key.startsWith("//") ? key : key.toLowerCase().replace(/(?!^)_/g, "-")] = value;
  }
  const user = { ...readNpmrc(variables.userconfig ?? path.join(os.homedir(), ".npmrc")), ...variables };
  const prefix = user.prefix ?? path.resolve(process.execPath, "../..");
  const global = user.globalconfig ? [user.globalconfig] : ["/etc/npmrc", path.join(prefix, "etc/npmrc")];
  return /** @type {Record<string, string>} */ (Object.assign({ registry: "https://registry.npmjs.org/" }, ...global.map(readNpmrc), user));
}

function describe() {
  const all = readSettings();
  const registries = Object.entries(all).filter(([key]) => /^(@[^:]+:)?registry$/.test(key));
  const urls = registries.map(([, url]) => url);
  const hosts = urls.map((url) => new URL(url).host);
  const logins = Object.entries(all).filter(([key]) =>
    hosts.includes(/^\/\/([^/]+)\/.*:(_authToken|_auth|username|_password)$/.exec(key)?.[1] ?? ""));
  const extra = process.env.NODE_EXTRA_CA_CERTS;
  return {
    urls,
    npmrc: Object.fromEntries([...registries, ...logins, ["strict-ssl", all["strict-ssl"] ?? "true"]]),
    proxy: [all["https-proxy"], all.proxy].find((value) => value && !["false", "null"].includes(value)),
    no_proxy: all.noproxy,
    certificates: all.cafile ? read(all.cafile) : all.ca?.replaceAll("\\n", "\n"),
    extraCertificates: extra && fs.existsSync(extra) ? read(extra) : undefined,
  };
}

try {
  console.log(JSON.stringify(describe()));
} catch (error) {
  // The whole error may quote an address with a password.
  const { code, path: file } = /** @type {NodeJS.ErrnoException} */ (error);
  console.error(file ? `${file} can't be read: ${code}` : "a registry in .npmrc is not a web address");
  process.exitCode = 1;
}
