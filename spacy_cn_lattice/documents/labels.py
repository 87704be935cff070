"""What kind of thing a label stands for, whichever pipeline or corpus named it."""

import re
from enum import Enum
from functools import lru_cache


class LabelKind(Enum):
    """Each with the words that name it. The first kind that has one of a label's words is its."""

    MOMENT = "date time datetime 日期 时间"
    MONEY = "money currency amount price 金额 价格"
    PERCENT = "percent percentage 百分比 比例"
    ORGANIZATION = "org organization organisation company gov government nt 机构 机构名 组织 公司"
    PLACE = "loc location gpe place ns 地名 地点"
    PERSON = "per person name nr 人名 姓名 人物"
    OTHER = ""


@lru_cache(maxsize=1024)
def classify_label(label: str) -> LabelKind:
    words = set(re.split(r"[\W_]+", label.lower()))
    if len(words) > 1:
        words.discard("name")  # product_name is no person
    return next(
        (kind for kind in LabelKind if words.intersection(kind.value.split())), LabelKind.OTHER
    )
