"""Parses the source on stdin without running it, and prints its tree in the shape that tree-sitter's grammar gives.

A node that is not named here keeps all its children, so the names in syntax newer than this file are still seen.
fallback.go reads the tree. The plugin protocol's Parser says what the exit codes mean.
"""

from __future__ import annotations

import ast
import io
import itertools
import json
import sys
import tokenize

REJECTED = 65

# The grammar's names for a node and its fields, where inspection relies on them.
SHAPES: dict[str, tuple[str, dict[str, str]]] = {
    "Module": ("module", {}),
    "Attribute": ("attribute", {"value": "object"}),
    "Subscript": ("subscript", {"value": "value", "slice": "subscript"}),
    "AnnAssign": ("assignment", {"target": "left", "value": "right"}),
    "NamedExpr": ("named_expression", {"target": "name", "value": "value"}),
    "For": ("for_statement", {"target": "left", "iter": "right"}),
    "AsyncFor": ("for_statement", {"target": "left", "iter": "right"}),
    "comprehension": ("for_in_clause", {"target": "left", "iter": "right"}),
    "withitem": ("with_item", {}),
    "ListComp": ("list_comprehension", {}),
    "SetComp": ("set_comprehension", {}),
    "DictComp": ("dictionary_comprehension", {}),
    "GeneratorExp": ("generator_expression", {}),
    "FunctionDef": ("function_definition", {"body": "body"}),
    "AsyncFunctionDef": ("function_definition", {"body": "body"}),
    "ClassDef": ("class_definition", {"body": "body"}),
    "Lambda": ("lambda", {"body": "body"}),
    "Global": ("global_statement", {}),
    "Nonlocal": ("nonlocal_statement", {}),
    "Import": ("import_statement", {"names": "name"}),
    "ImportFrom": ("import_from_statement", {"names": "name"}),
    "BoolOp": ("boolean_operator", {}),
    "BinOp": ("binary_operator", {"left": "left", "right": "right"}),
    "JoinedStr": ("string", {}),
    "TemplateStr": ("string", {}),
    "FormattedValue": ("interpolation", {"value": "expression"}),
    "Interpolation": ("interpolation", {"value": "expression"}),
    "Tuple": ("tuple", {}),
    "List": ("list", {}),
}
OPERATORS = (ast.expr_context, ast.operator, ast.boolop, ast.unaryop, ast.cmpop)


class Tree:
    def __init__(self, source: bytes) -> None:
        self.line_starts = [0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]
        self.rows: list[dict[str, object]] = []

    def row(self, parent: int, kind: str, field: str = "", at: ast.AST | None = None, text: str | None = None) -> int:
        """Adds a node at the place of another, or else of its parent, and gives its index."""
        row: dict[str, object] = {"p": parent, "k": kind}
        if field:
            row["f"] = field
        if text is not None:
            row["t"] = text
        place = vars(at) if at else {}
        if "lineno" in place:
            row["s"] = self.line_starts[place["lineno"] - 1] + place["col_offset"]
            row["e"] = self.line_starts[place["end_lineno"] - 1] + place["end_col_offset"]
        else:
            row["s"], row["e"] = (self.rows[parent]["s"], self.rows[parent]["e"]) if self.rows else (0, 0)
        self.rows.append(row)
        return len(self.rows) - 1

    def dotted_name(self, parent: int, field: str, name: str, at: ast.AST | None = None) -> None:
        self.row(self.row(parent, "dotted_name", field, at), "identifier", text=name)

    def add(self, parent: int, node: ast.AST, field: str = "") -> None:
        if isinstance(node, ast.Name):
            self.row(parent, "identifier", field, node, node.id)
        elif isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes)):
            text = node.value if isinstance(node.value, str) else node.value.decode("latin-1")
            self.row(parent, "string_content", field, node, text)
        elif isinstance(node, ast.Call):
            self.add_call(self.row(parent, "call", field, node), node)
        elif isinstance(node, ast.Assign):
            for target in node.targets:  # a = b = c nests as a = (b = c).
                parent, field = self.row(parent, "assignment", field, node), "right"
                self.add(parent, target, "left")
            self.add(parent, node.value, field)
        elif isinstance(node, ast.IfExp):
            conditional = self.row(parent, "conditional_expression", field, node)
            for part in node.body, node.test, node.orelse:
                self.add(conditional, part)
        elif isinstance(node, ast.arguments):
            self.add_parameters(self.row(parent, "parameters", "parameters"), node)
        elif isinstance(node, ast.alias):
            self.add_alias(parent, node)
        elif not isinstance(node, OPERATORS):
            kind, fields = SHAPES.get(type(node).__name__, (type(node).__name__, {}))
            index = self.row(parent, kind, field, node)
            self.add_names(index, node)
            self.add_children(index, node, fields)

    def add_children(self, index: int, node: ast.AST, fields: dict[str, str]) -> None:
        for name, value in ast.iter_fields(node):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    parent = self.row(index, "as_pattern_target", at=child) if name == "optional_vars" else index
                    self.add(parent, child, fields.get(name, ""))

    def add_names(self, index: int, node: ast.AST) -> None:
        """Adds what ast keeps as plain strings and operators."""
        if isinstance(node, ast.Attribute):
            self.row(index, "identifier", "attribute", text=node.attr)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            self.row(index, "identifier", "name", text=node.name)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            for name in node.names:
                self.row(index, "identifier", text=name)
        elif isinstance(node, ast.ExceptHandler) and node.name:
            self.row(self.row(index, "as_pattern_target", at=node.type), "identifier", text=node.name)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            self.dotted_name(index, "module_name", node.module)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            self.row(index, "+", "operator")

    def add_call(self, index: int, call: ast.Call) -> None:
        self.add(index, call.func, "function")
        arguments = self.row(index, "argument_list", "arguments")
        for argument in call.args:
            self.add(arguments, argument)
        for keyword in call.keywords:
            pair = self.row(arguments, "keyword_argument", at=keyword)
            self.row(pair, "identifier", "name", text=keyword.arg or "")
            self.add(pair, keyword.value, "value")

    def add_parameters(self, index: int, node: ast.arguments) -> None:
        positional = [*node.posonlyargs, *node.args]
        missing = [None] * (len(positional) - len(node.defaults))
        parameters = [*positional, *node.kwonlyargs, node.vararg, node.kwarg]
        for parameter, default in itertools.zip_longest(parameters, [*missing, *node.defaults, *node.kw_defaults]):
            if parameter:
                pair = self.row(index, "default_parameter", at=parameter)
                self.row(pair, "identifier", "name", text=parameter.arg)
                for part, field in (parameter.annotation, "type"), (default, "value"):
                    if part:
                        self.add(pair, part, field)

    def add_alias(self, parent: int, alias: ast.alias) -> None:
        if alias.name == "*":
            self.row(parent, "wildcard_import", at=alias)
        elif alias.asname:
            index = self.row(parent, "aliased_import", "name", alias)
            self.dotted_name(index, "name", alias.name)
            self.row(index, "identifier", "alias", text=alias.asname)
        else:
            self.dotted_name(parent, "name", alias.name, alias)


def main() -> int:
    source = sys.stdin.buffer.read()
    # The interpreter may run such a file even though ast.parse rejects it, or reads it differently.
    encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
    if b"\0" in source or encoding not in ("utf-8", "utf-8-sig", "iso-8859-1", "ascii"):
        return 1
    try:
        module = ast.parse(source.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
    except SyntaxError as error:
        print(f"{max(error.lineno or 1, 1)}:{max(error.offset or 1, 1)}: {error.msg}")
        return REJECTED
    sys.setrecursionlimit(20_000)
    tree = Tree(source)
    tree.add(0, module)
    sys.stdout.write(json.dumps(tree.rows, separators=(",", ":")))
    return 0


if __name__ == "__main__":
    sys.exit(main())
