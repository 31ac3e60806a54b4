// The variables of CommonJS, for the ES module that the query names.
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";

export const __filename = fileURLToPath(new URL(import.meta.url).searchParams.get("for") ?? import.meta.url);
export const __dirname = dirname(__filename);
export const require = createRequire(__filename);
export const exports = {};
export const module = { exports, require, filename: __filename };
