"""Adding the entries of word lists to a pipeline."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from spacy.language import Language

from ..errors import InputError
from ..lexicon.wordlists import Entry


def add_entries(nlp: Language, entries: Iterable[tuple[Path, Entry]]) -> None:
    """Give each word and its aliases to every component that takes words, a list at a time."""
    components = [pipe for _, pipe in nlp.pipeline if hasattr(pipe, "add_words")]
    if not components:
        raise InputError(
            f"`words` needs a cn_lattice_ner component, and this pipeline has "
            f"{nlp.pipe_names}. Choose another pipeline, or add no words."
        )
    groups: dict[tuple[Path, str | None], list[tuple[str, str]]] = defaultdict(list)
    for origin, entry in entries:
        groups[origin, entry.label] += [(w, entry.kb_id) for w in (entry.word, *entry.aliases)]
    for (origin, label), pairs in groups.items():
        words, kb_ids = zip(*pairs, strict=True)
        for component in components:
            try:
                component.add_words(words, label=label, **{"kb_ids": kb_ids} if any(kb_ids) else {})
            except InputError as error:
                raise InputError(f"{origin}, at {words[0]!r}: {error}") from None
