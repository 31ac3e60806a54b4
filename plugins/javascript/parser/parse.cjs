// Parses the source on stdin without running it. V8 says whether it is valid, and the acorn inside Node.js gives its tree.
// That is printed as a program in a small, old subset of JavaScript, with the same scopes, names and calls, for fallback.go.
// A node that is not named here keeps all its children, so the names in syntax newer than this file are still seen.
// The plugin protocol's Parser says what the exit codes mean.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const vm = require("node:vm");

const REJECTED = 65;
const BUSY = 75;
const ACORN = "internal/deps/acorn/acorn/dist/acorn";
// These are names in some places and keywords in others.
const CONTEXTUAL = /^(as|async|await|from|get|implements|interface|let|meta|of|package|private|protected|public|set|static|target|using|yield)$/;

/**
 * @typedef {{type: string, start: number, [field: string]: any}} Node
 * @typedef {string | Node | null | Part[]} Part
 */

/**
 * @param {Part[]} parts
 * @param {string} separator
 * @returns {Part[]}
 */
const joined = (parts, separator = ",") => parts.map((part, i) => [i > 0 ? separator : "", part]);

/** @param {Node} node */
const key = (node) => node.name ?? JSON.stringify(String(node.value));

/**
 * @param {Node} node
 * @returns {Node[]} all but those that only name a member or a label
 */
const children = (node) =>
  Object.entries(node)
    .filter(([field]) => field !== "label" && (field !== "key" || node.computed))
    .flatMap(([, value]) => value)
    .filter((value) => typeof value?.type === "string");

/** @type {(n: Node) => Part} */
const signature = (n) => ["(", joined(n.params), ")"];
/** @type {(n: Node) => Part} */
const arrow = (n) => ["async", signature(n), "=>", n.body];
/** @type {(n: Node) => Part} */
const argumentList = (n) => ["(", joined(n.arguments.map((/** @type {Node} */ a) => (a.type === "ArrowFunctionExpression" ? arrow(a) : a))), ")"];
/** @type {(n: Node) => Part} */
const binary = (n) => ["(", n.left, ` ${n.operator} `, n.right, ")"];
/** @type {(n: Node) => Part} */
const loop = (n) => ["{", n.left.type.endsWith("Pattern") ? ["(", n.left, "=[])"] : n.left, ";", n.right, ";", n.body, "}"];
/** @type {(n: Node) => Part} */
const functionExpression = (n) => ["(async function ", n.id, signature(n), n.body, ")"];
/** @type {(n: Node) => Part} */
const classExpression = (n) => ["[", joined([n.superClass, ...n.body.body]), "]"];

/** @type {Record<string, (n: Node) => Part>} */
const FORMS = {
  Program: (n) => joined(n.body, ";"),
  Identifier: (n) => (CONTEXTUAL.test(n.name) ? `$$${n.name}` : n.name),
  Literal: (n) => (typeof n.value === "string" ? JSON.stringify(n.value) : "null"),
  TemplateLiteral: (n) => {
    const parts = n.quasis.flatMap((/** @type {Node} */ q, /** @type {number} */ i) => [JSON.stringify(q.value.cooked ?? ""), n.expressions[i]]).slice(0, -1);
    return parts.length === 1 ? parts : ["(", joined(parts, "+"), ")"];
  },
  MetaProperty: () => "[]",
  MemberExpression: (n) => (n.computed ? [n.object, "[", n.property, "]"] : [n.object, n.property.type === "Identifier" ? "." : ".$$", n.property.name]),
  ChainExpression: (n) => n.expression,
  CallExpression: (n) => [n.callee, argumentList(n)],
  NewExpression: (n) => ["(new(", n.callee, ")", argumentList(n), ")"],
  ImportExpression: (n) => ["import(", joined(children(n)), ")"],
  BinaryExpression: binary,
  LogicalExpression: binary,
  AssignmentExpression: binary,
  ConditionalExpression: (n) => ["(", n.test, "?", n.consequent, ":", n.alternate, ")"],
  SequenceExpression: (n) => ["(", joined(n.expressions), ")"],
  UnaryExpression: (n) => [n.operator === "typeof" ? "(typeof " : "(!", n.argument, ")"],
  AwaitExpression: (n) => ["(await ", n.argument, ")"],
  SpreadElement: (n) => ["...", n.argument],
  RestElement: (n) => ["...", n.argument],
  ObjectExpression: (n) => ["({", joined(n.properties), "})"],
  ObjectPattern: (n) => ["{", joined(n.properties), "}"],
  Property: (n) => [n.computed ? ["[", n.key, "]"] : key(n.key), ":", n.value],
  ArrayPattern: (n) => ["[", joined(n.elements), "]"],
  AssignmentPattern: (n) => [n.left, "=", n.right],
  ArrowFunctionExpression: (n) => ["(", arrow(n), ")"],
  FunctionExpression: functionExpression,
  FunctionDeclaration: (n) => (n.id ? ["async function ", n.id, signature(n), n.body] : functionExpression(n)),
  ClassExpression: classExpression,
  ClassDeclaration: (n) => [n.id ? ["let ", n.id, "="] : "", classExpression(n)],
  StaticBlock: (n) => ["(async()=>{", joined(n.body, ";"), "})"],
  VariableDeclaration: (n) => [n.kind === "var" ? "var " : "let ", joined(n.declarations)],
  VariableDeclarator: (n) => [n.id, "=", n.init ?? "[]"],
  ForInStatement: loop,
  ForOfStatement: loop,
  SwitchStatement: (n) => [n.discriminant, ";{", joined(n.cases.flatMap(children), ";"), "}"],
  CatchClause: (n) => ["try{}catch", n.param ? ["(", n.param, ")"] : "", n.body],
  ImportDeclaration: (n) => joined(n.specifiers.length > 0 ? n.specifiers.map((/** @type {Node} */ s) => ["import ", s, " from", n.source]) : [["import", n.source]], ";"),
  ImportDefaultSpecifier: (n) => n.local,
  ImportNamespaceSpecifier: (n) => ["* as ", n.local],
  ImportSpecifier: (n) => ["{", key(n.imported), " as ", n.local, "}"],
  ExportAllDeclaration: (n) => ["export*from", n.source],
  ExportNamedDeclaration: (n) => n.declaration ?? (n.source ? ["export{", joined(n.specifiers), "}from", n.source] : ""),
  ExportSpecifier: (n) => [key(n.local), " as ", key(n.exported)],
  ExportDefaultDeclaration: (n) => n.declaration,
};

/** @type {(n: Node) => Part} */
const generic = (n) => (/(Statement|Declaration)$/.test(n.type) ? ["{", joined(children(n), ";"), "}"] : ["[", joined(children(n)), "]"]);

/**
 * Gives the code, with the offset in it of each node (in bytes) and that in the source (in UTF-16 units).
 * @param {Node} program
 */
function simplify(program) {
  /** @type {{code: string, printed: number[], original: number[]}} */
  const result = { code: "", printed: [], original: [] };
  let bytes = 0;
  /** @param {Part} part */
  function print(part) {
    if (typeof part === "string") {
      result.code += part;
      bytes += Buffer.byteLength(part);
    } else if (Array.isArray(part)) {
      part.forEach(print);
    } else if (part) {
      result.printed.push(bytes);
      result.original.push(part.start);
      print((FORMS[part.type] ?? generic)(part));
    }
  }
  print(program);
  return result;
}

/**
 * @template T
 * @param {() => T} parse
 * @returns {T | SyntaxError}
 */
function attempt(parse) {
  try {
    return parse();
  } catch (error) {
    if (error instanceof SyntaxError) return error;
    throw error;
  }
}

function main() {
  const source = fs.readFileSync(0, "utf8");
  const acorn = require(ACORN);
  // Some sources are valid both ways, with different meanings.
  const readings = Object.entries({
    script: () => vm.compileFunction(source),
    module: () => new vm.SourceTextModule(source),
  }).map(([sourceType, compile]) => ({
    compiled: attempt(/** @type {() => unknown} */ (compile)),
    tree: attempt(() => acorn.parse(source, { ecmaVersion: "latest", sourceType, allowReturnOutsideFunction: true, allowHashBang: true })),
  }));
  const valid = readings.filter(({ compiled }) => !(compiled instanceof SyntaxError));
  if (valid.length === 0) {
    // The reading that got further is the one that was meant.
    const [{ compiled, tree }] = readings.sort((a, b) => (b.tree.pos ?? source.length) - (a.tree.pos ?? source.length));
    console.log(`${tree.loc?.line ?? 1}:${(tree.loc?.column ?? 0) + 1}: ${Reflect.get(Object(compiled), "message")}`);
    return REJECTED;
  }
  if (!valid.some(({ tree }) => tree instanceof SyntaxError)) console.log(JSON.stringify(valid.map(({ tree }) => simplify(tree))));
  return 0;
}

if (process.execArgv.includes("--expose-internals")) {
  process.exitCode = main();
} else {
  const child = spawnSync(process.execPath, ["--expose-internals", "--experimental-vm-modules", __filename], { stdio: "inherit" });
  process.exitCode = child.error || child.signal === "SIGKILL" ? BUSY : (child.status ?? 1);
}
