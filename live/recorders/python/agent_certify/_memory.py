"""Remembers what one run's results held and what people said, so that flows can be found without them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from ._fields import fields_of
from ._terms import pieces_of, terms_of
from ._values import as_text, fingerprint, plain

# Some 5 MB of prose.
_MOST_TERMS = 1_000_000
_MOST_CHARACTERS = 4_000_000


class Memory:
    """Nothing leaves it but pieces of the arguments that it is asked about.

    Threads share it without a lock, which a forked child could inherit while it is held.
    """

    def __init__(self) -> None:
        self._given: set[int] = set()
        self._results: dict[str, set[int]] = {}
        self._prompts: set[str] = set()
        self._room = _MOST_TERMS
        self._is_cut = False

    def result(self, content: object) -> tuple[str, int]:
        """Returns the digest to write in its place, and its size."""
        text = as_text(content)
        digest, size = fingerprint(text)
        if digest not in self._results:
            self._results[digest] = self._terms(text)
        return digest, size

    def said(self, content: object) -> None:
        """For what surely is a person's own text."""
        self._given |= self._terms(as_text(content), [self._given])

    def prompt(self, content: object) -> None:
        """A program can paste results into a prompt, so only the rest of it is taken for a person's."""
        text = as_text(content)
        digest, _ = fingerprint(text)
        if digest not in self._prompts:
            self._prompts.add(digest)
            self._given |= self._terms(text, [self._given, *self._results.values()])

    def excerpts(self, args: object) -> dict[str, object]:
        """The pieces of a call's arguments that each result held, and those that a person said."""
        try:
            pieces: dict[int, set[tuple[str, str]]] = {}
            for way, term, piece in pieces_of(plain(args)):
                pieces.setdefault(hash((way, term)), set()).add((way, piece))
            wanted = set(pieces)
            held: dict[str, dict[str, list[str]]] = {}
            for holder, terms in {**self._results, "person": self._given}.items():
                for way, piece in sorted(found for term in wanted & terms for found in pieces[term]):
                    held.setdefault(holder, {}).setdefault(way, []).append(piece)
        except Exception:
            return {"cut": True}
        return {"held": held, "cut": self._is_cut}

    def _terms(self, text: str, known: Iterable[set[int]] = ()) -> set[int]:
        """What does not fit, or cannot be read, is left out, and every later call says so."""
        if self._room <= 0:
            return set()
        try:
            terms = set(map(hash, terms_of(self._leading_fields(text))))
        except Exception:
            self._is_cut = True
            return set()
        for others in known:
            terms = terms - others
        kept = set(islice(terms, max(self._room, 0)))
        self._room -= len(kept)
        if self._room <= 0:
            self._is_cut = True
        return kept

    def _leading_fields(self, content: str) -> Iterator[tuple[str, str]]:
        room = _MOST_CHARACTERS
        for key, text in fields_of(content):
            yield key, text[:room]
            room -= len(text)
            if room < 0:
                self._is_cut = True
                return
