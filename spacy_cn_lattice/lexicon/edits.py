"""Changes to a lexicon after training, in a small matcher of their own."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple, cast

import numpy as np
import srsly
from numpy.typing import ArrayLike

from ..errors import InputError
from ..kernels.compiled import check_array
from ..textio.lines import SURROGATE
from .dictionaries import MAX_WORD_LENGTH, check_word
from .normalize import decode
from .table import Lexicon
from .trie import SEPARATOR, Trie

_LEVEL_RATIO = 16
# Words that nest, as 哈, 哈哈 and so on do, could match a hundred times at each character.
MAX_MATCHES_AT_START = 8
_REMOVED = -1  # in place of a label that the model no longer has


class Word(NamedTuple):
    key: str  # normalised, so that 王乾 and 王干 share one
    spelling: str


class Link(NamedTuple):
    """The id of one spelling of a word, under one label or, with None, under any."""

    label: int | None
    kb_id: str  # "" if it is ambiguous
    spelling: str


class Edit(NamedTuple):
    """An added word, or with `hides`, a word of the lexicon that no longer matches."""

    labels: tuple[int, ...] = ()
    vector: np.ndarray | None = None
    hides: bool = False
    links: tuple[Link, ...] = ()

    def with_label(self, label: int | None) -> "Edit":
        """Return this as an added word that suggests one more label."""
        labels = self.labels if label is None else tuple(sorted({*self.labels, label}))
        return Edit(labels, self.vector, False, self.links)

    def with_link(self, new: Link) -> "Edit":
        others = (x for x in self.links if (x.label, x.spelling) != (new.label, new.spelling))
        return self._replace(links=(*others, new))

    def get_kb_id(self, label: int, spelling: str) -> str:
        """A spelling with no id of its own takes that of the others, if they agree."""
        for links in ([x for x in self.links if x.spelling == spelling], self.links):
            for wanted in (label, None, _REMOVED):
                if ids := {link.kb_id for link in links if link.label == wanted}:
                    return ids.pop() if len(ids) == 1 else ""
        return ""


class EditMatch(NamedTuple):
    start: int
    end: int
    edit: Edit


class _Level(NamedTuple):
    """None stands for a word that an earlier level has, and that has since been deleted."""

    changes: Mapping[str, Edit | None]
    trie: Trie


class Edits:
    """Edits by normalised word. `updated` returns a new object and leaves this one as it is, so a
    thread that is tagging needs no lock.

    They lie in levels, each several times smaller than the one before. A change rebuilds only the
    small ones, so adding words one at a time takes nearly linear time.
    """

    def __init__(self, words: Mapping[str, Edit] | None = None) -> None:
        self._levels = [_Level(words, Trie.build(_join(words)))] if words else []
        self.may_link = any(edit.links for edit in (words or {}).values())

    def __bool__(self) -> bool:
        return bool(self._levels)

    @property
    def words(self) -> Mapping[str, Edit]:
        if len(self._levels) == 1:  # The first has no deletions.
            return cast(Mapping[str, Edit], self._levels[0].changes)
        merged = {word: edit for level in self._levels for word, edit in level.changes.items()}
        return {word: edit for word, edit in merged.items() if edit}

    def get(self, word: str) -> Edit | None:
        for changes, _ in reversed(self._levels):
            if word in changes:
                return changes[word]
        return None

    def updated(self, changes: Mapping[str, Edit | None]) -> "Edits":
        """Set each word's edit, or with None, delete it."""
        if not changes:
            return self
        may_link = self.may_link or any(edit and edit.links for edit in changes.values())
        levels, changes = list(self._levels), dict(changes)
        while levels and len(levels[-1].changes) <= _LEVEL_RATIO * len(changes):
            changes = {**levels.pop().changes, **changes}
        if not levels:
            changes = {word: edit for word, edit in changes.items() if edit}
        edits = Edits()
        edits.may_link = may_link
        edits._levels = [*levels, _Level(changes, Trie.build(_join(changes)))]
        return edits

    def with_words(
        self,
        words: list[Word],
        label: int | None,
        vectors: np.ndarray | None,
        kb_ids: Mapping[str, str] | None = None,
    ) -> "Edits":
        """A word that is added again keeps its labels, and its vector and id unless given one."""
        plain = Edit().with_label(label)
        changes: dict[str, Edit] = {}
        for i, (key, spelling) in enumerate(words):
            known = changes.get(key) or self.get(key)
            edit = known.with_label(label) if known else plain
            if kb_ids and spelling in kb_ids:
                edit = edit.with_link(Link(label, kb_ids[spelling], spelling))
            changes[key] = edit if vectors is None else edit._replace(vector=vectors[i])
        return self.updated(changes)

    def without_words(self, words: list[Word], lexicon: Lexicon) -> "Edits":
        """Undo a word's addition; with none to undo, hide the lexicon's own word.

        Of several spellings that have their own ids, only the given ones go.
        """
        spellings = defaultdict(set)
        for key, spelling in words:
            spellings[key].add(spelling)
        changes: dict[str, Edit | None] = {}
        for key, given in spellings.items():
            if (known := self.get(key)) and not known.hides:
                gone = {link.kb_id for link in known.links if link.spelling in given}
                others = tuple(link for link in known.links if link.spelling not in given)
                stays = gone and any(link.kb_id not in gone for link in others)
                changes[key] = known._replace(links=others) if stays else None
            elif key in lexicon:
                changes[key] = Edit(hides=True)
        return self.updated(changes)

    def without_label(self, label: int) -> "Edits":
        """The words stay with their ids, and the later labels move up."""

        def move(link: Link) -> Link:
            i = link.label
            return link._replace(label=_REMOVED if i == label else i and i - (i > label))

        words = {}
        for word, edit in self.words.items():
            labels = tuple(i - (i > label) for i in edit.labels if i != label)
            words[word] = edit._replace(labels=labels, links=tuple(map(move, edit.links)))
        return Edits(words)

    def to_bytes(self) -> bytes:
        rows = [
            (word, labels, None if vector is None else vector.astype("<f4").tobytes(), hides)
            + (([x[:2] if x.spelling == word else x[:] for x in links],) if links else ())
            for word, (labels, vector, hides, links) in self.words.items()
        ]
        return srsly.msgpack_dumps(rows)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Edits":
        # Of a million words, most can share a few objects.
        words, make_plain = {}, cache(Edit)
        for word, labels, vector, hides, *more in srsly.msgpack_loads(data, use_list=False):
            if not 0 < len(word) <= MAX_WORD_LENGTH or SEPARATOR in word or type(hides) is not bool:
                raise ValueError(f"{word[:20]!r} is not an added or a removed word")
            if vector is None and not more:
                words[word] = make_plain(tuple(labels), None, hides)
                continue
            row = None if vector is None else np.frombuffer(vector, "<f4")
            # A spelling is left out where it is the normalised word.
            links = tuple(Link(*(*link, word)[:3]) for link in chain(*more))
            words[word] = Edit(tuple(labels), row, hides, links)
        return cls(words)

    def check(self, n_labels: int, vector_width: int | None) -> None:
        """Raise ValueError unless every label and vector fits the model."""
        distinct = {id(edit): (word, edit) for word, edit in self.words.items()}
        for word, (labels, vector, _, links) in distinct.values():
            if not all(type(label) is int and 0 <= label < n_labels for label in labels):
                raise ValueError(f"the added word {word!r} has a label that the model lacks")
            for label, kb_id, spelling in links:
                if label not in (None, _REMOVED, *labels) or {type(kb_id), type(spelling)} != {str}:
                    raise ValueError(f"the added word {word!r} has the ids {links}")
            if vector is not None:
                check_array(f"the vector of {word!r}", vector, np.float32, (vector_width,))

    def match(
        self, codes: np.ndarray, offsets: np.ndarray, keep: Callable[[int], bool] | None = None
    ) -> list[EditMatch]:
        """`keep` is asked, in order, about the start of each match."""
        found: list[tuple[int, int]] = []
        text = decode(codes) if self._levels else ""
        for _, trie in self._levels:
            matches = trie.match(codes, offsets)
            if len(starts := matches.starts) > (n := MAX_MATCHES_AT_START):
                matches = matches.select(np.append(starts[:-n] != starts[n:], [True] * n))
            found += matches.list_bounds()
        found = sorted(set(found)) if len(self._levels) > 1 else found
        found = [bounds for bounds in found if keep(bounds[0])] if keep else found
        edits = ((start, end, self.get(text[start:end])) for start, end in found)
        return [EditMatch(start, end, edit) for start, end, edit in edits if edit]


def prepare_words(words: Iterable[str], lexicon: Lexicon) -> list[Word]:
    """Check every word before anything changes, and return them trimmed."""
    if isinstance(words, str):
        raise InputError(f"Pass a list of words, such as [{words!r}], not one string.")
    words = list(words)
    for word in words:
        check_word(word)
    words = [str(word).strip() for word in words]
    return list(map(Word, lexicon.normalizer.normalize_words(words), words))


def prepare_kb_ids(kb_ids: Iterable[str | None], words: Sequence[Word]) -> dict[str, str]:
    """Return the id of each spelling that has any. One that has several gets "", with a warning."""
    given = [] if isinstance(kb_ids, str) else list(kb_ids)
    if isinstance(kb_ids, str) or len(given) != len(words):
        raise InputError(f"`kb_ids` is a list with an id or None for each of {len(words)} words.")
    by_word = defaultdict(set)
    for (_, word), kb_id in zip(words, given, strict=True):
        if not isinstance(kb_id, str | None) or SURROGATE.search(kb_id or ""):
            raise InputError(f"The id of {word!r} is {kb_id!r}. Give a string, or None.")
        if kb_id:
            by_word[word].add(str(kb_id))
    if shared := [word for word, ids in by_word.items() if len(ids) > 1]:
        warnings.warn(
            f"{shared[0]!r} has the ids {', '.join(sorted(by_word[shared[0]])[:5])}, so its "
            f"mentions get none. Words with several ids and the same label: {len(shared):,}.",
            stacklevel=3,
        )
    return {word: ids.pop() if len(ids) == 1 else "" for word, ids in by_word.items()}


def prepare_vectors(vectors: ArrayLike, n_words: int, lexicon: Lexicon) -> np.ndarray:
    width = len(lexicon.vector_mean)
    if not width:
        raise InputError(
            "This model was trained without word vectors, so it cannot use any. Leave out "
            "`vectors`, or train it with some."
        )
    table = np.asarray(vectors, np.float32)
    if table.shape != (n_words, width) or not np.isfinite(table).all():
        raise InputError(
            f"`vectors` has the shape {table.shape}. Give a row of {width} finite numbers for each "
            f"of the {n_words} words, from the vectors that the model was trained with."
        )
    return lexicon.reduction(table)


def _join(words: Iterable[str]) -> str:
    return SEPARATOR.join([*words, ""])
