"""The short forms that a name may take with no definition: 知远, 杭州, 澄海公司, 北大."""

import re
from collections.abc import Iterator

from .labels import LabelKind

_COMPOUND_SURNAME = re.compile(
    "欧阳|歐陽|司马|司馬|上官|诸葛|諸葛|司徒|东方|東方|皇甫|夏侯|慕容|令狐|尉迟|公孙"
)
_NAME_PARTS = re.compile("[·•・‧. ]")
# Not a surname and a given name: 王某甲, 老王, 王先生.
_NO_GIVEN_NAME = re.compile(
    "^[老小阿大]|[某×*Xx]|(?:先生|女士|小姐|老[师汉板]|[氏总老哥姐嫂叔婶])$"
)

_DIVISION = re.compile(
    "(?:(?:壮族|回族|维吾尔)?自治[区區]|特[别別]行政[区區]|省|市|[县縣]|(?<![地社小景园園校])[区區])$"
)
_REGIONS = (
    "中国 中國 北京 上海 天津 重庆 河北 山西 辽宁 吉林 黑龙江 江苏 浙江 安徽 福建 江西 山东 "
    "河南 湖北 湖南 广东 海南 四川 贵州 云南 陕西 甘肃 青海 台湾 台灣 臺灣 内蒙古 广西 西藏 "
    "宁夏 新疆 香港 澳门 深圳 广州 杭州 南京 苏州 成都 武汉 西安 宁波 青岛 厦门 大连 长沙 "
    "郑州 济南 合肥 福州 沈阳 长春 哈尔滨 昆明 南昌 南宁 贵阳 太原 石家庄 兰州 无锡 常州 东莞 "
    "佛山 珠海 温州"
)
_REGION = re.compile(f"(?:{_REGIONS.replace(' ', '|')})[省市]?|..[省市]")
_LEGAL_FORM = re.compile(r"(?:\(?集[团團]\)?|控股|股份|有限|[责責]任|公司)+$")
_GROUP = re.compile("集[团團]")
# A name that holds one of these before its end is that of a part of the body, or of another body.
_BODY = re.compile("公司|[银銀]行|大[学學]|[学學医醫法究]院|研究所|政府|[学學]校")
_SCHOOL_OR_BANK = re.compile("(..|....)(?:(大)[学學]|[银銀](行))")
_BRACKETS = re.compile(r"\([^()]*\)")


def list_short_forms(name: str, kind: LabelKind) -> set[str]:
    """The name is in NFKC, and has no wraps."""
    shorten = _SHORTENERS.get(kind)
    return set(shorten(name)) - {name, ""} if shorten else set()


def get_stem(name: str) -> str:
    """Return an organization's name without its legal form."""
    return _LEGAL_FORM.sub("", name)


def _shorten_person(name: str) -> Iterator[str]:
    if len(parts := _NAME_PARTS.split(name)) > 1:
        yield from (part for part in (parts[0], parts[-1]) if len(part) > 1)
    elif not name.isascii() and not _NO_GIVEN_NAME.search(name):
        n_surname = 2 if _COMPOUND_SURNAME.match(name) else 1
        if len(name) - n_surname in (1, 2):
            yield name[:n_surname]
        if len(name) - n_surname == 2:
            yield name[n_surname:]


def _shorten_place(name: str) -> Iterator[str]:
    for form in _drop_regions(name):
        if form == name or _DIVISION.search(form):
            yield from (short for short in (form, _DIVISION.sub("", form)) if len(short) > 1)


def _shorten_organization(name: str) -> Iterator[str]:
    for form in _drop_regions(_BRACKETS.sub("", name)):
        stem = get_stem(form)
        if len(stem) < 2 or _REGION.fullmatch(stem):
            continue
        yield form
        if school := _SCHOOL_OR_BANK.fullmatch(stem):
            yield school[1][::2] + (school[2] or school[3])
            if school[2] and not _REGION.match(stem):
                yield school[1]
        if stem == form or form.endswith("分公司") or _BODY.search(stem[:-1]):
            continue
        endings = ["", "公司", *_GROUP.findall(form), *re.findall("股份", form)]
        region = _REGION.match(stem)
        for n in range((region.end() if region else 0) + 2, len(stem) + 1):
            yield from (stem[:n] + ending for ending in endings)


def _drop_regions(name: str) -> Iterator[str]:
    """Yield the name, and what is left without each region that opens it, if that is a name."""
    yield name
    while (region := _REGION.match(name)) and len(name := name[region.end() :]) > 2:
        yield name


_SHORTENERS = {
    LabelKind.PERSON: _shorten_person,
    LabelKind.PLACE: _shorten_place,
    LabelKind.ORGANIZATION: _shorten_organization,
}
