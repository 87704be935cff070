"""Gathering a text's mentions into the things that they name. Where in doubt, two stay apart."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..types import ScoredMention
from .definitions import find_short_names
from .labels import LabelKind, classify_label
from .short_forms import get_stem, list_short_forms
from .unwrap import join_wraps
from .values import NO_VALUE, read_value

# No longer name is searched for short forms, so the time stays linear.
_MAX_NAME_CHARS = 40
# After a surname, these make it someone else's: 王某, 王母, 王太太.
_OTHER_PERSON = re.compile("[某氏家姓母父妻妈媽爸嫂婶嬸]|太太|夫人")


class Entity(NamedTuple):
    """One thing in one text. `kb_id`, `value` and `unit` are empty where it has none."""

    name: str  # its fullest form
    label: str
    aliases: list[str]  # its other forms, as the text has them
    mentions: list[ScoredMention]
    kb_id: str = ""
    value: str = ""
    unit: str = ""


@dataclass(eq=False)
class _Group:
    """The mentions that are written alike, or have one value. Short forms point to their name."""

    key: str
    label: str
    kb_id: str
    value: tuple[str, str]
    mentions: list[ScoredMention] = field(default_factory=list)
    defined: list[str] = field(default_factory=list)  # the short names that the text gives it
    parent: "_Group | None" = None
    is_short_name: bool = False

    @property
    def root(self) -> "_Group":
        root = self
        while root.parent:
            root = root.parent
        if self.parent:
            self.parent = root
        return root

    def join(self, other: "_Group") -> None:
        """Become another form of `other`, unless their ids say that they differ."""
        short, full = self.root, other.root
        if short is not full and len({short.kb_id, full.kb_id} - {""}) < 2:
            short.parent, full.kb_id = full, full.kb_id or short.kb_id


def gather_entities(text: str, mentions: Iterable[ScoredMention]) -> list[Entity]:
    """Return the things that are mentioned, in the order in which they first are."""
    ordered = sorted(mentions, key=lambda mention: (mention.start, -mention.end))
    owners = _group(text, ordered)
    groups = list(dict.fromkeys(owners))
    if len(groups) > 1:
        _join_by_id(groups)
    _join_defined(text, ordered, owners, groups)
    if len(groups) > 1:
        _join_short_forms(text, groups)
    members = defaultdict(list)
    for group in groups:
        members[group.root].append(group)
    return [_make_entity(text, root, its_groups) for root, its_groups in members.items()]


def _make_key(name: str) -> str:
    return join_wraps(unicodedata.normalize("NFKC", name))


def _group(text: str, mentions: Sequence[ScoredMention]) -> list[_Group]:
    """Return each mention's group."""
    groups: dict[tuple, _Group] = {}
    owners = []
    for mention in mentions:
        start, end, label, _, kb_id = mention
        key, value = _make_key(text[start:end]), read_value(text, start, end, label)
        identity = (key if value == NO_VALUE else value, label, kb_id)
        if identity not in groups:
            groups[identity] = _Group(key, label, kb_id, value)
        groups[identity].mentions.append(mention)
        owners.append(groups[identity])
    return owners


def _join_by_id(groups: Sequence[_Group]) -> None:
    """One id is one thing. A mention with no id is that thing too, if no other has its name."""
    by_id: dict[tuple[str, str], _Group] = {}
    by_name = defaultdict(list)
    for group in groups:
        if group.kb_id:
            group.join(by_id.setdefault((group.kb_id, group.label), group))
            by_name[group.key, group.label].append(group)
    for group in groups:
        if not group.kb_id and len(named := by_name.get((group.key, group.label), [])) == 1:
            group.join(named[0])


def _join_defined(
    text: str, mentions: Sequence[ScoredMention], owners: Sequence[_Group], groups: Sequence[_Group]
) -> None:
    if not (definitions := find_short_names(text, mentions)):
        return
    meanings, labels = defaultdict(list), defaultdict[str, set[str]](set)
    label_at = {(mention.start, mention.end): mention.label for mention in mentions}
    for start, end, i in definitions:
        key, full = _make_key(text[start:end]), owners[i]
        full.defined.append(text[start:end])
        meanings[key].append(full)
        # Where it is defined it is surely the short name, whatever label the tagger gives it.
        labels[key] |= {full.label, label_at.get((start, end), full.label)}
    for group in groups:
        if group.label in labels.get(group.key, ()):
            group.is_short_name = True
            if len({full.root for full in meanings[group.key]}) == 1:
                group.join(meanings[group.key][0])


def _join_short_forms(text: str, groups: Sequence[_Group]) -> None:
    names = [g for g in groups if g.value == NO_VALUE and len(g.key) <= _MAX_NAME_CHARS]
    keys = {group.key for group in names}
    stems = {get_stem(key) for key in keys}
    # The names that each form may be short for, and the others that hold it, which raise a doubt.
    fuller, rivals = defaultdict(list), defaultdict(list)
    for group in names:
        name, kind = group.key, classify_label(group.label)
        for form in list_short_forms(name, kind) & keys:
            fuller[form, group.label].append(group)
        if kind in (LabelKind.PERSON, LabelKind.ORGANIZATION):
            parts = {name[i:j] for j in range(len(name) + 1) for i in range(j)}
            for part in parts & stems:
                rivals[part, group.label].append(group)
    # Longest first: by the time of 澄海, 澄海公司 is no rival to the full name but a form of it.
    for group in sorted(names, key=lambda group: -len(group.key)):
        candidates = fuller.get((group.key, group.label))
        if not candidates or group.is_short_name or _is_relative(text, group):
            continue
        others = rivals.get((get_stem(group.key), group.label), ())
        longer = (other for other in others if len(other.key) > len(group.key))
        known = (group.root, candidates[0].root)
        if all(c.root in known for c in candidates) and all(o.root in known for o in longer):
            group.join(candidates[0])


def _is_relative(text: str, group: _Group) -> bool:
    return len(group.key) == 1 and any(_OTHER_PERSON.match(text, m.end) for m in group.mentions)


def _make_entity(text: str, root: _Group, groups: Sequence[_Group]) -> Entity:
    mentions = sorted(mention for group in groups for mention in group.mentions)
    forms = dict.fromkeys(text[mention.start : mention.end] for mention in mentions)
    full = [group for group in groups if not group.is_short_name] or groups
    name = max((join_wraps(text[m.start : m.end]) for g in full for m in g.mentions), key=len)
    forms |= dict.fromkeys(short for group in groups for short in group.defined)
    if root.kb_id:
        mentions = [mention._replace(kb_id=root.kb_id) for mention in mentions]
    aliases = [form for form in forms if form != name]
    return Entity(name, root.label, aliases, mentions, root.kb_id, *root.value)
