"""The terms by which a piece of a call's arguments is known again in an earlier text.

Their ways are those of parsers/values/excerpts.ts, which decides what is an address, a command or a secret.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from ._fields import fields_of

_LONGEST_VALUE = 80
_LONGEST_FIELD = 200
_MOST_FIELD_WORDS = 6
_MOST_COMMANDS = 16
_MOST_COMMAND_WORDS = 16

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|(?:[a-z0-9]+|[^\\0-\x7f{_UNSPACED}])+")
_AMOUNT_FILLER = re.compile(r"(?<=\d)(?:,(?=\d{3}\b)|\.0+\b|(?<=\.\d)0\b(?!\.))", re.ASCII)
_CELL_BREAK = re.compile(r"\n|\t| {2,}|[|;]|[:,] ")
_COMMAND_BREAK = re.compile(r"&&|\|\||[;\n]")
_REDIRECTION = re.compile(r"\\\n|\s\d?>\s*(?:&\d|/dev/null)")
_NAME = re.compile(
    r"(?<![\w@.+%-])(?:"
    r"(?P<fours>[a-z]{2}\d\d(?: (?=[a-z]{0,3}\d|[a-z]{4} \d)[a-z0-9]{4}){2,7}(?: \d{1,3})?)(?!\w)"
    r"|(?P<digits>\+\d(?:[ .()-]{0,2}\d){7,14}|\(?\d{3}\)?[ -]\d{3}-\d{4})(?![\w@-])"
    r"|(?P<scheme>[a-z]{2,10}://(?:[^\s/@]{1,200}@)?)?(?P<name>[\w.+%@-]*\w))",
    re.ASCII,
)
_NOT_A_WORD = re.compile(r"[.@][a-z]|\.\d+\.\d+\.|^(?=.*\d).{14}")
_DISPLAY_NAME = re.compile(r"(?:^|[,;])(?:\s*[^\s<>,;]+(?![^\s<>,;])){0,4}\s*<|mailto:|tel:")
_URL_REST = re.compile(r"""(?::\d{1,5})?(?:[/?#][^\s"'<>]*)?""")
_SECRET_NAME = re.compile(
    r"(?:pass(?:word|wd|phrase)|secret|token|(?:api|access|secret|private)[_-]?key|sshpass|_pwd"
    r"|(?:^|[_.-])(?:pass|pw|pin|auth|authorization|bearer))(?:_?\d+)?$",
    re.IGNORECASE,
)
_PAGING = re.compile(r"page|next|cursor|sync|continuation", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"""(?<![\w.-])([\w.-]{2,64})["']?[ \t]*[=:][ \t]*["']?([^\s"']{8,})""")
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,64}:([^\s/@]{8,256})@")


def terms_of(fields: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Each way in which a result or a prompt holds something, with its term."""
    for key, text in fields:
        words = _words(text)
        yield from (("words", term) for term in (*words, *_pairs(words)))
        yield from (("field", " ".join(part)) for part in _whole_fields(key, text, words))
        names = list(_names(_folded(text)))
        yield from (("address", term) for term, _ in names)
        if names and len(text) <= 4096:
            yield from (("addressField", term) for term in _only_names(text))
        yield from (("token", token) for token in _tokens(text))
        for way, secret in _labelled(key, text):
            yield from ((way, token) for token in _tokens(secret))


def pieces_of(args: object) -> Iterator[tuple[str, str, str]]:
    """Each way and term to look for, with the piece of the arguments that stands for it."""
    # Some frameworks hand over named arguments as text.
    named = args if isinstance(args, str) and args.lstrip().startswith("{") else {"args": args}
    texts = [text for key, text in fields_of(named) if key != text]
    for text in texts:
        if len(text) <= _LONGEST_VALUE and (words := _words(text)):
            yield "field", " ".join(words), " ".join(words)
            yield from (("words", term, term) for term in _pairs(words) or words)
        for term, piece in _names(_folded(text)):
            yield from ((way, term, piece) for way in ("address", "addressField"))
        for token in _tokens(text):
            yield from ((way, token, token) for way in ("token", "named", "assigned"))
    # Any line can be a command, and so can a list of words.
    for text in (*texts, " ".join(texts)):
        for line in _COMMAND_BREAK.split(_REDIRECTION.sub(" ", text))[:_MOST_COMMANDS]:
            yield from (("words", term, term) for term in _pairs(_words(line)[:_MOST_COMMAND_WORDS]))


def _folded(text: str) -> str:
    """In lower case, without invisible characters, and with a space for each sign that is not ASCII."""

    def kept(sign: re.Match[str]) -> str:
        category = unicodedata.category(sign[0])
        return "" if category == "Cf" else sign[0] if category[0] == "M" else " "

    return re.sub(r"[^\w\0-\x7f]", kept, unicodedata.normalize("NFKC", text)).lower()


def _words(text: str) -> list[str]:
    return _WORD.findall(_AMOUNT_FILLER.sub("", _folded(text)))


def _pairs(words: list[str]) -> list[str]:
    return [f"{first} {second}" for first, second in zip(words, words[1:])]


def _whole_fields(key: str, text: str, words: list[str]) -> Iterator[list[str]]:
    """The field itself; each cell of free text; each part of a name or a path, but for a bare number."""
    if len(text) <= _LONGEST_FIELD:
        yield words
    if not key:
        cells = (_words(cell) for cell in _CELL_BREAK.split(text) if len(cell) <= _LONGEST_FIELD)
        yield from (cell for cell in cells if len(cell) <= _MOST_FIELD_WORDS)
    elif len(words) <= _MOST_FIELD_WORDS and len(text.split()) <= 3:
        parts = (words[start : end + 1] for end in range(len(words)) for start in range(end + 1))
        yield from (part for part in parts if not "".join(part).isdigit())


def _names(folded: str) -> Iterator[tuple[str, str]]:
    """Whatever could be an address: in one spelling, and as it is written."""
    return ((term, found[0]) for found in _NAME.finditer(folded) if (term := _spelling(found)))


def _spelling(found: re.Match[str]) -> str | None:
    if found["fours"]:
        return found[0].replace(" ", "")
    if found["digits"]:
        return re.sub(r"\D", "", found[0])[-9:]
    name = found["name"].lstrip(".-")
    return name.removeprefix("www.") if found["scheme"] or _NOT_A_WORD.search(name) else None


def _only_names(text: str) -> list[str]:
    """Those of a field that has no other words, but for the names of people before angle brackets."""
    rest = _DISPLAY_NAME.sub(" ", _folded(text))
    terms, at = [], 0
    while found := _NAME.search(rest, at):
        if not (term := _spelling(found)) or not (url := _URL_REST.match(rest, found.end())):
            return []
        terms.append(term)
        at = url.end()
    return terms


def _tokens(text: str) -> list[str]:
    """Whatever could be a secret or its longest part, also where it stands in a URL."""
    plain = unquote(text)
    runs = re.findall(r"[\w-]{8,}", plain, re.ASCII) + re.findall(r"""[^\s"'=:,;&?/]{8,}""", plain)
    return [run for run in runs if len(run) >= 16 or not re.fullmatch(r"[A-Z]*[a-z]*", run)]


def _labelled(key: str, text: str) -> Iterator[tuple[str, str]]:
    """The name of a field or a variable is content too, so only this much is told of it."""
    if len(text.split()) == 1:
        if key != text and _SECRET_NAME.search(key) and not _PAGING.search(key):
            yield from (("named", text), ("assigned", text))
        if not key and "=" not in text:
            yield "assigned", text
    for name, value in _ASSIGNMENT.findall(text):
        if _SECRET_NAME.search(name) or name.lower().endswith("_key"):
            yield "assigned", value
    yield from (("assigned", password) for password in _URL_PASSWORD.findall(text))
