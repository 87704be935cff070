"""The short names that a text defines: 上海澄海建设集团有限公司（以下简称“澄海公司”或“澄海”）."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from ..types import Mention, ScoredMention

# 合称 and 统称 are left out: they name several things at once.
_CUE = re.compile(
    r"(?:以下|下[文面]?|后文|后(?<=[(（]后)|简(?=\s*+称))\s*+[均皆]?简?\s*+称\s*+[为作之]?\s*+[:：]?\s*+"
)
# What lies between a name and its cue: a bracket or a comma, perhaps with a remark such as a
# stock code. A name's closing quote or 》 may come first.
_LEAD = re.compile(r"[》”\"」]?\s*+(?:[,，]|[(（〔\[【](?:[^()（）。\n]{1,40}[,，;；])?)?\s*+")
_MAX_LEAD, _MAX_NAMES = 48, 8
_QUOTED = re.compile(r"[“\"‘'「『《]{1,3}\s*+([^“”\"‘’'「」『』《》。]{1,30}?)\s*+[”\"’'」』》]+")
_BARE = re.compile(r"((?:(?!或)[\w·&.-]){1,20})(?=\s*+(?:[)）〕\]】,，;；。、/／或]|$))")
_JOINT = re.compile(
    r"\s*+(?:[、/／]|[,，]?\s*+(?:或者?|及|和)(?:简?称)?|[,，](?=\s*+[“\"‘'「『《]))?\s*+"
)
# What a text calls a party, which tells nothing of its name. 贵州茅台 and 本钢 are names.
ROLE = re.compile(
    "(?:[本该該我贵子母总分]|上市|标的|目标|项目|合资)?"
    "(?:公?司|集[团團]|企业|[银銀]?行|基金|[医学]?院|所|[学學]?校|协会|中心|单位)|本[次期].{1,3}"
    "|[甲乙丙丁买卖]方|(?:发行|收购|申请|保荐|借款|担保|管理|承租|出租)(?:人|机构)|[原被]告"
)


def find_short_names(
    text: str, mentions: Sequence[Mention | ScoredMention]
) -> list[tuple[int, int, int]]:
    """Return each short name's start and end, and the index of the mention that it stands for.

    That is the longest mention that ends just before the definition.
    """
    cues = list(_CUE.finditer(text)) if "称" in text else []
    if not cues:
        return []
    by_end = {m.end: i for i, m in sorted(enumerate(mentions), key=lambda item: -item[1].start)}
    found = []
    for cue in cues:
        ends = range(max(cue.start() - _MAX_LEAD, 0), cue.start() + 1)
        # The furthest, because a remark may hold a mention of its own.
        end = next((e for e in ends if e in by_end and _LEAD.fullmatch(text, e, cue.start())), None)
        if end is not None:
            found += [
                (*bounds, by_end[end])
                for bounds in islice(_read_names(text, cue.end()), _MAX_NAMES)
            ]
    return found


def _read_names(text: str, at: int) -> Iterator[tuple[int, int]]:
    while name := _QUOTED.match(text, at) or _BARE.match(text, at):
        yield name.span(1)
        joint = _JOINT.match(text, name.end())
        assert joint is not None  # it may be empty
        at = joint.end()
        if at == name.end() and not _QUOTED.match(text, at):
            return


def abbreviates(short: str, full: str) -> bool:
    """Tell a name, such as 澄海公司 or CHJS, from a role, such as 甲方, 本公司 or 本次交易."""
    is_cut = 2 * sum(char in full for char in short) >= len(short)
    return (is_cut or short.isascii()) and not ROLE.fullmatch(short)
