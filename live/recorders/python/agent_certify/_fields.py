"""Takes a result apart into its fields, whether it is data, or text in JSON, in Python's notation or in YAML.

It follows parsers/values/fields.ts.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress

_MEDIA_BLOCK = re.compile(r"(input_)?(image|audio)|image_url|base64")
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_WRAPPERS = ("output", "stdout", "result")
_OPENS_DATA = re.compile(r"\s*(?:[\[{(]|[A-Z]\w*\()|\w+=")
_PRINTED = re.compile(
    r"""[\s\[\]{}(),:]+|(?P<name>\w+)=|[A-Za-z_][\w.]*\(|<[^<>\n]*>|(?:None|True|False|null|true|false)\b"""
    r"""|(?P<value>b?'[^'\\\n]*(?:\\.[^'\\\n]*)*'|b?"[^"\\\n]*(?:\\.[^"\\\n]*)*"|-?\d[\d.e+-]*)(?P<key>:)?"""
)
_OPENS_YAML = re.compile(r"(?:---\s+)?(?=- |[a-z_][\w.-]*:\s)")
_YAML_LINE = re.compile(r"( *(?:- +|-$)*)(?:([\w.@+-]+):(?: +|$))?")
_ESCAPE = re.compile(r"\\(?:\n *|x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(.))")


def fields_of(content: object) -> Iterator[tuple[str, str]]:
    """The key and text of each field of JSON data. Free text has no key, and a key is its own text."""
    pending = [("", content)]
    for key, value in pending:
        if isinstance(value, list):
            pending.extend((key, item) for item in value)
        elif isinstance(value, dict):
            if not key and value.get("type") in _TEXT_BLOCKS and "text" in value:
                pending.append(("", value["text"]))
            elif not _MEDIA_BLOCK.fullmatch(str(value.get("type"))):
                for name, item in value.items():
                    yield name, name
                    wraps = name in _WRAPPERS or (name == "content" and isinstance(item, list))
                    pending.append(("" if wraps and not key else name, item))
        elif isinstance(value, str):
            # Inside a field, "To: …" is something that a stranger may have written.
            if not key and (data := _structure_of(value)) is not None:
                pending.append((key, data))
            else:
                yield key, _unescaped(value) if not key and re.search(r"\\[nu]", value) else value
        elif value is not None and not isinstance(value, bool):
            yield key, str(value)


def _structure_of(text: str) -> object:
    if not _OPENS_DATA.match(text):
        return _yaml_pairs(text)
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return _printed_pairs(text)


def _printed_pairs(text: str) -> list[object] | None:
    """Reads what `repr` prints, and JSON Lines, into a flat list. Nothing is evaluated."""
    pairs: list[object] = []
    key, at = "", 0
    while at < len(text):
        if not (token := _PRINTED.match(text, at)):
            return None
        at = token.end()
        key = token["name"] or key
        if value := token["value"]:
            value = _unescaped(value.lstrip("b")[1:-1]) if value[-1] in "'\"" else value
            key = value if token["key"] else key
            pairs.append({key: None if token["key"] else value} if key else value)
    return pairs


def _yaml_pairs(text: str) -> list[object] | None:
    """Reads block YAML as programs dump it, into a flat list."""
    if not (opening := _OPENS_YAML.match(text)):
        return None
    scalars: list[tuple[str, list[str]]] = []
    key, indent, lines = "-", 0, [""]
    for line in re.split(r"\r?\n", text[opening.end() :]):
        if lines[0] and (not line[: indent + 1].strip() or line in ("'", '"')):
            lines.append(line)
        elif line.strip() and (head := _YAML_LINE.match(line)):
            if not head[2] and "-" not in head[1]:
                return None
            key, lines = head[2] or key, [line[head.end() :]]
            indent = len(head[1]) if head[2] else head[1].rindex("-")
            scalars.append((key, lines))
    return [{key: _unquoted("\n".join(lines).strip())} for key, lines in scalars]


def _unquoted(scalar: str) -> str:
    if scalar.startswith("'"):
        return scalar[1:-1].replace("''", "'")
    return _unescaped(scalar[1:-1]) if scalar.startswith('"') else re.sub(r"^[|>][+-]?\d?\n", "", scalar)


def _unescaped(text: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        if code := escape[1] or escape[2]:
            return chr(int(code, 16))
        return "\n" if escape[3] in ("n", "r", "t") else escape[3] or ""

    return _ESCAPE.sub(meaning, text)
