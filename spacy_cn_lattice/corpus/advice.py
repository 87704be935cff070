"""Shapes that no reader takes: what each is, and the Python that makes a corpus of it."""

from collections.abc import Collection

_ROWS = "rows = srsly.read_jsonl(path)"
_ANY = [_ROWS, 'pairs = [(row["body"], {"PER": row["people"]}) for row in rows]']
# By the keys that a record has.
_RECORDS = {
    ("prompt", "result_list"): (
        "these are UIE's rows, one for each text and label",
        "spans = collections.defaultdict(list)",
        "for row in srsly.read_jsonl(path):",
        '    found = [(s["start"], s["end"], row["prompt"]) for s in row["result_list"]]',
        '    spans[row["content"]] += found',
        "pairs = spans.items()",
    ),
    ("messages",): (
        "these are chats, whose answers only you can parse",
        'chats = [row["messages"] for row in srsly.read_jsonl(path)]',
        'pairs = [(chat[-2]["content"], json.loads(chat[-1]["content"])) for chat in chats]',
    ),
    ("conversations",): (
        "these are chats, whose answers only you can parse",
        'chats = [row["conversations"] for row in srsly.read_jsonl(path)]',
        'pairs = [(chat[-2]["value"], json.loads(chat[-1]["value"])) for chat in chats]',
    ),
    ("instruction", "output"): (
        "these are instructions with answers, which only you can parse",
        _ROWS,
        'pairs = [(row["input"], json.loads(row["output"])) for row in rows]',
    ),
    ("prompt",): (
        "these are prompts with answers, which only you can parse",
        _ROWS,
        'pairs = [(row["prompt"], json.loads(row["response"])) for row in rows]',
    ),
}


def _show(*code: str) -> str:
    lines = [*code, 'cn.write_corpus(pairs, "train.jsonl")']
    intro = "Make (text, spans) or (text, {label: names}) pairs in Python, along these lines:"
    return "\n    ".join([intro, *lines])


ANY_SHAPE = f"If the file has a shape of its own, no option will read it. {_show(*_ANY)}"
XML = "this is an XML document, which has no one way to mark entities. " + _show(
    'rows = xml.etree.ElementTree.parse(path).iter("sentence")',
    'pairs = [("".join(r.itertext()), {"PER": [e.text for e in r.iter("PER")]}) for r in rows]',
)


def explain_records(keys: Collection[str]) -> str | None:
    for marks, (description, *code) in _RECORDS.items():
        if all(mark in keys for mark in marks):
            return f"{description}. {_show(*code)}"
    return None
