import datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cn_lattice.documents.values import read_value

PLAIN, BANKERS = "零一二三四五六七八九十百千万亿", "零壹贰叁肆伍陆柒捌玖拾佰仟万亿"
TRADITIONAL = str.maketrans("万亿贰叁陆点币时号", "萬億貳參陸點幣時號")
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def read(marked, label):
    """The mention is the text, or its part in square brackets."""
    start, end = (marked.index("["), marked.index("]") - 1) if "[" in marked else (0, len(marked))
    return " ".join(read_value(marked.replace("[", "").replace("]", ""), start, end, label)).strip()


def spell(n):
    for unit, size in zip("亿万千百十", (10**8, 10**4, 1000, 100, 10), strict=True):
        if n >= size:
            count, rest = divmod(n, size)
            tail = "零" * (rest < size // 10) + spell(rest) if rest else ""
            return spell(count) + unit + tail
    return PLAIN[n]


def spell_digits(digits, zero="零"):
    return digits.translate(str.maketrans("0123456789.", zero + PLAIN[1:10] + "点"))


def vary(written, at):
    """As it is, in the other script and width, as OCR spaces it, and wrapped."""
    at = at % (len(written) - 1) + 1
    yield from (written, written.translate(TRADITIONAL), written.translate(FULL_WIDTH))
    yield from (" ".join(written), f"{written[:at]} \r\n{written[at:]}")


@given(st.integers(1, 10**16 - 1), st.integers(0, 99), st.integers(0, 50))
def test_amounts_are_read_back(yuan, cents, at):
    amount = Decimal(yuan * 100 + cents).scaleb(-2)
    change = f"{PLAIN[cents // 10]}角" * (cents > 9) + f"{PLAIN[cents % 10]}分" * (cents % 10 > 0)
    in_words = f"{spell(yuan)}元{'零' * (0 < cents < 10)}{change or '整'}"
    ways = [
        f"{amount}元",
        f"¥{amount:,}",
        f"{amount.scaleb(-4):,f}万元",
        f"{amount.scaleb(-8):f}亿元",
    ]
    ways += [in_words, "人民币" + in_words.translate(str.maketrans(PLAIN, BANKERS))]
    for written in (form for way in ways for form in vary(way, at)):
        assert read(written, "MONEY") == f"{amount.normalize():f} CNY", written


@given(st.dates(datetime.date(1912, 1, 1), datetime.date(2099, 12, 31)), st.integers(0, 50))
def test_dates_are_read_back(date, at):
    y, m, d = date.year, date.month, date.day
    rest = f"年{spell(m)}月{spell(d)}日".replace("一十", "十")
    ways = [f"{y}年{m}月{d}号", f"{date:%Y年%m月%d日}", f"{date}", f"{y}/{m}/{d}", f"{y}.{m}.{d}"]
    ways += [spell_digits(str(y), zero) + rest for zero in "〇○零O0"]
    ways += [f"民国{y - 1911}{rest}", f"{date:%Y%m%d}"]
    for written in (form for way in ways for form in vary(way, at)):
        assert read(written, "DATE") == date.isoformat(), written
    assert read(f"{y}年{m}月", "DATE") == f"{date:%Y-%m}"


@given(st.integers(0, 23), st.integers(0, 59), st.integers(0, 50))
def test_times_are_read_back(h, m, at):
    period = ["凌晨", "上午", "下午", "晚上"][h // 6]
    ways = [f"{h}时{m}分", f"{h}:{m:02}", f"{period}{spell(h % 12 or 12)}点{spell(m)}分"]
    for written in (form for way in ways for form in vary(way, at)):
        assert read(written, "TIME") == f"{h:02}:{m:02}", written


@given(st.integers(0, 9999), st.from_regex(r"(\.[0-9]{0,3}[1-9])?", fullmatch=True), st.integers())
def test_percentages_are_read_back(whole, decimals, at):
    number = f"{whole}{decimals}"
    ways = [f"{number}%", f"百分之{number}", f"百分之{spell(whole)}{spell_digits(decimals)}"]
    for written in (form for way in ways for form in vary(way, at)):
        assert read(written, "PERCENT") == f"{number} %", written


VALUES = {
    "MONEY": """
        2.66 亿元=266000000 CNY; 7元5角=7.5 CNY; HK$120=120 HKD; 港币[100元]=100 HKD; $79=79 USD
        一万五=15000; 三块五=3.5 CNY; 三块零五=3.05 CNY; 五毛钱=0.5 CNY; 两万零五元=20005 CNY
        一点一万元=11000 CNY; 1,234千元=1234000 CNY; 3亿5000万欧元=350000000 EUR; 50美分=0.5 USD
        1.2万亿日元=1200000000000 JPY; 新臺幣500元=500 TWD; -812.68万元=-8126800 CNY; 0元=0 CNY
        8亿元人民币=800000000 CNY; 1 200 000元=1200000 CNY; 合约[5元]=5 CNY; 3元-[5元]=5 CNY
        [100万元]（港币）=1000000 HKD; [8元]（港币9元）=8 CNY
        123456789012345678901234567890.12元=123456789012345678901234567890.12 CNY""",
    "DATE": """
        2024年=2024; 二〇〇〇年=2000; 公元618年=0618; 2024年3月份=2024-03; 2024-03=2024-03
        2024年元月廿三日=2024-01-23; 贰零贰壹年零捌月壹拾捌日=2021-08-18; 民國[112年3月]=2023-03
        2024-03-18 14:30=2024-03-18T14:30; 2024年3月18日（星期一）下午两点半=2024-03-18T14:30
        2024年3月18日22时许=2024-03-18; 3.[2017年5月12日]=2017-05-12; [2015年3月]许某=2015-03""",
    "TIME": """
        中午12点=12:00; 中午1点=13:00; 凌晨12点=00:00; 11:30:10 p.m.=23:30:10; 下午[3:00]=15:00
        下午2时至[5时]=17:00; 晚上7:30-[9:30]=21:30; 晚上10:00至[6:00]=06:00; 最晚[10:30]=10:30
        上午9时至[14时]=14:00; 下午1点到[晚上8点]=20:00; 明晚[8点]=20:00
        上午九点一刻=09:15; 晚上八点十五=20:15; 13点=13:00; 2024年3月18日=2024-03-18""",
    "PERCENT": """
        万分之五=0.05 %; 3‰=0.3 %; 七成六=76 %; 百分之百=100 %; 负3.9%=-3.9 %; ５·５％=5.5 %
        1.4个百分点=1.4 pp; 25个基点=0.25 pp; 3%-[5%]=5 %""",
}
NO_VALUES = {
    "MONEY": """
        200多块; 100余万元; 约5元; 约[5元]; [5元]左右; 近[3万元]; 三四百元; 十二三元
        数万元; 万元; 人民币; [2.73] 亿元; [2.] 73亿元; [一百] 二十元
        3-5万元; [3]至5万元; [3万]至5万美元; 1,[234元]; 2.[66亿元]; [2.66]亿元; -[5元]; 五百两
        人民币100美元; 12 34元; 1,23元; 1.5元5角; 一百一百元; 445奈拉; [100]多万元""",
    "DATE": """
        去年; 8月18日; 98年5月; 三年; 两千年; 5000年; 2019年2月29日; 2024年13月; 2024年0月; 2024年底
        1995-1997年; 2010-11; 1/2/2020; 2024年3月18日至20日; 2024年3月二三日; 2015年十月初一
        [2015年3月5日]（农历）
        农历[2015年3月5日]; 公元前[1046年]; [2019年12月]左右; 1990年代; 二零零四年八月十五""",
    "TIME": """
        三点; 25时; 14:60; 112:108; 10分钟; 3小时; 22时许; [22时]许; 上午15点; 下午两三点; 今晚""",
    "PERCENT": "百分之三十多; 三四成; 3%-5%; 八折; 30; 百分之几; -[5%]; %",
    "PER": "三角; 2024年",
}


def list_cases(table):
    lines = [(label, line) for label, text in table.items() for line in text.strip().splitlines()]
    return [(label, case) for label, line in lines for case in line.strip().split("; ")]


@pytest.mark.parametrize(("label", "case"), list_cases(VALUES))
def test_value(label, case):
    written, expected = case.split("=")
    assert read(written, label) == expected


@pytest.mark.parametrize(("label", "written"), list_cases(NO_VALUES))
def test_no_value_rather_than_a_guess(label, written):
    assert read(written, label) == ""


def test_other_schemes_labels_have_values():
    assert read("1971年4月2日", "birth_date") == "1971-04-02"
    assert read("5元", "金额") == "5 CNY"


@settings(max_examples=500)
@given(st.text("0129零一两十百万亿点.,:- \n年月日时分元角成%半²", min_size=1, max_size=9))
def test_any_mention_gives_a_value_or_none(written):
    for label in ("DATE", "MONEY", "PERCENT"):
        assert set(read_value(written, 0, len(written), label)[0]) <= set("0123456789-.:T")
