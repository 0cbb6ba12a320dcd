"""Finds the output statements of a code with real parsers, and so apart from ranklens's own reading.

A statement prints a list of parts: text, or None for a value.
"""

import ast
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import tree_sitter
import tree_sitter_cpp
import tree_sitter_fortran

PRINTS = re.compile(
    r"print|puts|write|err|warn|fatal|abort|log|mesg|msg|message|throw|assert|exception|info|debug|note|die|stop", re.I
)
PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[-+#0-9.*]*[hlLz]*[diouxXeEfgGcspr]|(?<!\{)\{[\w.\[\]]*(?:![rs])?(?::[^{}]*)?\}")


@dataclass
class Statement:
    path: Path
    first: int
    last: int
    parts: list


def formatted(parts):
    for part in parts:
        if part is None:
            yield None
            continue
        for index, text in enumerate(PLACEHOLDER.split(part.replace("%%", "\0"))):
            yield from [None] * (index > 0) + [text.replace("\0", "%")]


def python(path):
    def parts(node):
        match node:
            case ast.Constant(value=str(text)):
                return [text]
            case ast.JoinedStr(values=values):
                return [part for value in values for part in parts(value)]
            case ast.BinOp(op=ast.Add()):
                return parts(node.left) + parts(node.right)
            case ast.BinOp(op=ast.Mod(), left=text) | ast.Call(func=ast.Attribute(attr="format", value=text)):
                return list(formatted(parts(text)))
        return [None]

    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(path.read_bytes())
    except SyntaxError:
        return
    for node in ast.walk(tree):
        match node:
            case ast.Assert(msg=ast.expr() as message):
                found = parts(message)
            case ast.Expr(value=ast.Call(func=ast.Name(id="print"), args=values)):
                found = [part for value in values for part in parts(value) + [" "]]
            case ast.Raise(exc=ast.Call() as call) | ast.Expr(value=ast.Call() as call):
                if isinstance(node, ast.Expr) and not PRINTS.search(ast.unparse(call.func)):
                    continue
                texts = (it for it in map(parts, call.args) if any(it))
                found = next(texts, [])
                found = list(formatted(found)) if len(call.args) > 1 else found
            case _:
                continue
        yield Statement(path, node.lineno, node.end_lineno, found)


def nodes(root, kinds):
    if root.type in kinds:
        yield root
        return
    for child in root.children:
        yield from nodes(child, kinds)


def parse(grammar, source):
    return tree_sitter.Parser(tree_sitter.Language(grammar.language())).parse(source).root_node


def text_of(node):
    return node.text.decode(errors="replace")


def statement(path, node, parts):
    return Statement(path, node.start_point.row + 1, node.end_point.row + 1, parts)


def cpp(path):
    def parts(node):
        if node.type in ("string_literal", "char_literal"):
            text = text_of(node).lstrip("Lu8")[1:-1].replace("\\\n", "")
            return [re.sub(r"\\(.)", lambda it: {"n": "\n", "r": "\n", "t": "\t"}.get(it[1], it[1]), text)]
        is_chain = node.type == "binary_expression" and node.child_by_field_name("operator").type in ("<<", "+")
        if is_chain or node.type == "concatenated_string":
            return [part for child in node.named_children if child.type != "comment" for part in parts(child)]
        return ["\n"] if text_of(node).endswith("endl") else [None]

    def message(node):
        """The longest text in a call, however deep."""
        found = parts(node)
        if any(found):
            return found
        return max(map(message, node.named_children), key=lambda it: sum(map(len, filter(None, it))), default=[])

    for node in nodes(parse(tree_sitter_cpp, path.read_bytes()), ("expression_statement", "throw_statement")):
        if node.has_error or not node.named_children or b"{\n" in node.text:
            continue
        inner = node.named_children[0]
        if inner.type == "binary_expression" and any(parts(inner)):
            yield statement(path, node, parts(inner)[1:])
        elif node.type == "throw_statement" or (inner.type == "call_expression" and PRINTS.search(text_of(inner.children[0]))):
            yield statement(path, node, list(formatted(message(inner))))


LITERAL = r"""'(?:[^']|'')*'|"(?:[^"]|"")*\""""


def unquoted(literal):
    return literal[1:-1].replace(literal[0] * 2, literal[0])


def joined(node):
    return re.sub(r"&[ \t]*(?:![^\n]*)?\n(?:\s*![^\n]*\n)*(?:\s*&)?", "", text_of(node))


def edit_descriptors(text):
    """Text, and for each value its descriptor's letter in a tuple."""
    groups = [(1, [])]
    for count, item in re.findall(rf"(\d*)\s*({LITERAL}|[()/]|[A-Za-z]+[\d.]*)", text):
        count, letter = int(count or 1), item[0].lower()
        if item == "(":
            groups.append((count, []))
        elif item == ")" and len(groups) > 1:
            count, group = groups.pop()
            groups[-1][1].extend(group * count)
        elif letter in "'\"":
            groups[-1][1].append(unquoted(item))
        elif letter in "/xt":
            groups[-1][1].append("\n" if letter == "/" else " " * count)
        elif letter in "aifegdlz" or letter == "p" and len(item) > 1:
            groups[-1][1].extend([(letter,)] * (1 if letter == "p" else count))
    return [part for _, group in groups for part in group]


def fortran(path):
    def parts(node):
        if node.type == "string_literal":
            return [unquoted(joined(node))]
        if node.type == "concatenation_expression":
            return [part for child in node.named_children if child.type != "comment" for part in parts(child)]
        return [None]

    root = parse(tree_sitter_fortran, path.read_bytes())
    formats = [(it.start_point.row, it.prev_named_sibling, joined(it)) for it in nodes(root, ("format_statement",))]
    for node in nodes(root, ("write_statement", "print_statement", "subroutine_call", "stop_statement")):
        if node.has_error:
            continue
        if node.type in ("subroutine_call", "stop_statement"):
            if PRINTS.search(text_of(node).split("(")[0]):
                arguments = next(nodes(node, ("argument_list",)), node).named_children
                yield statement(path, node, max(map(parts, arguments), key=lambda it: len(str(it)), default=[]))
            continue
        lists = list(nodes(node, ("output_item_list",)))
        items = [parts(it) for all in lists for it in all.named_children if it.type != "comment"]
        head = joined(node).removesuffix(joined(lists[0])) if lists else joined(node)
        label = re.search(r"(?:,|fmt\s*=|print)\s*(\d+)\s*(?:[,)]|$)", head, re.I)
        given = [unquoted(it) for it in re.findall(LITERAL, head)]
        given = "".join(it for it in given if it.lower() not in ("no", "yes"))
        if label:
            fitting = [it for it in formats if it[1] and text_of(it[1]).strip() == label[1]]
            later = [it for it in fitting if it[0] > node.start_point.row]
            given = (later or fitting[-1:] or [(0, 0, "")])[0][2].partition("(")[2]
        found = []
        for part in edit_descriptors(given):
            if isinstance(part, str):
                found.append(part)
            elif items and (part == ("a",) or not any(items[0])):
                found.extend(items.pop(0))
            else:
                found.append(None)
        between = "\n" if given else " "
        yield statement(path, node, found + [part for item in items for part in [between] + item])


READERS = {
    "c++": (cpp, {".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp"}),
    "fortran": (fortran, {".f90", ".F90", ".F"}),
    "python": (python, {".py"}),
}
