import json
import random
import re
import weakref
from pathlib import Path
from xml.etree import ElementTree

import pytest
import spacy
import srsly

import spacy_cn_lattice
from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.mining import suggest
from spacy_cn_lattice.mining.suggest import choose_texts

PLAIN = ["今天没有刮风。", "他吃完饭就睡了。", "这件事以后再说吧。"]


@pytest.fixture(scope="module")
def general():
    return spacy_cn_lattice.load()


@pytest.fixture(scope="module")
def ruler(tmp_path_factory):
    nlp = spacy.blank("zh")
    patterns = [{"label": "LOC", "pattern": name} for name in ("南京", "上海", "苏州")]
    nlp.add_pipe("entity_ruler").add_patterns([*patterns, {"label": '<A&"B">', "pattern": "无"}])
    nlp.to_disk(path := tmp_path_factory.mktemp("ruler"))
    return path


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, *lines, encoding="utf-8"):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding)
    return name


def choose(nlp, texts, top, known=()):
    return [text for text, _ in choose_texts(nlp, ((t, None) for t in texts), top, known)[0]]


def read_lines(name):
    return list(srsly.read_jsonl(name))


def test_the_chosen_texts_hold_more_of_the_models_mistakes(nlp, sample):
    gold = {record.text: set(record.mentions) for record in sample["dev"] + sample["test"]}
    found = nlp.get_pipe("cn_lattice_ner").find_mentions(gold)
    errors = {t: len(gold[t] ^ {m.mention for m in ms}) for t, ms in zip(gold, found, strict=True)}

    def count_per_char(texts):
        return sum(map(errors.get, texts)) / sum(map(len, texts))

    assert count_per_char(choose(nlp, gold, 25)) > 2 * count_per_char(gold)
    assert nlp.get_pipe("cn_lattice_ner").candidates_key is None


def test_a_name_that_the_model_nearly_finds_counts(general, monkeypatch):
    ner, text = general.get_pipe("cn_lattice_ner"), "他把货交给了青禾和绿源。"
    monkeypatch.setattr(ner, "threshold", 1.0)
    assert not general(text).ents
    assert choose(general, [*PLAIN, text], 1) == [text]


def test_voters_are_asked_too(trained_path, nlp):
    voting = spacy.blank("zh")
    for name in "ab":
        voting.add_pipe("cn_lattice_ner", name, source=spacy.load(trained_path)).spans_key = name
    voting.add_pipe("cn_lattice_vote", config={"spans_keys": ["a", "b"]})
    texts = [*PLAIN, "青禾院在沙湾收了一批冰糖橙。", "京南果品卖起了玉露香。"]
    assert choose(voting, texts, 5) == choose(nlp, texts, 5)


@pytest.mark.parametrize("batch_chars", [200, 200_000])
def test_a_flood_of_like_texts_does_not_crowd_out_others(ruler, monkeypatch, batch_chars):
    monkeypatch.setattr(suggest, "_BATCH_CHARS", batch_chars)
    monkeypatch.setattr(suggest, "_KEPT_CHARS", 0)
    others = ["他去年从上海回来了。", "我们都还没有去过苏州。"]
    texts = [others[0], *(f"南京站{i}号" for i in range(300)), others[1]]
    chosen = choose(spacy.load(ruler), texts, 5)
    assert set(others) < set(chosen)
    assert chosen[0].startswith("南京")


def test_a_name_that_is_labelled_already_counts_for_less(ruler):
    nlp, texts = spacy.load(ruler), ["去南京。", "他下个月去上海。"]
    assert choose(nlp, texts, 1) == texts[:1]
    assert choose(nlp, texts, 1, ["南京。很远"]) == texts[1:]


def test_copies_and_known_texts_are_left_out(ruler):
    known = ["南京很大。Ａ 座在上海！\n苏州不远"]
    texts = [
        "南京很大",
        "a座在上海。苏州不远。",
        "南京很大。也很美。",
        "去上海",
        " 去 上海!",
        "……",
        "",
    ]
    chosen, counts = choose_texts(spacy.load(ruler), zip(texts, range(7), strict=True), 9, known)
    assert sorted(number for _, number in chosen) == [2, 3]
    assert (counts["texts"], counts["known"]) == (5, 2)


def test_few_texts_are_held_at_once(ruler, monkeypatch):
    monkeypatch.setattr(suggest, "_BATCH_CHARS", 2000)
    monkeypatch.setattr(suggest, "_KEPT_CHARS", 1000)
    nlp, alive, peaks, draw = spacy.load(ruler), weakref.WeakSet(), [], random.Random(0)

    class Fields:
        pass

    def stream():
        for i in range(4000):
            alive.add(fields := Fields())
            peaks.append(len(alive))
            yield (
                "南京到了" if i == 700 else "".join(draw.choices("甲乙丙丁戊己庚辛", k=10)),
                fields,
            )

    assert choose_texts(nlp, stream(), 10)[0][0][0] == "南京到了"
    assert max(peaks) < 500


def test_doccano_gets_the_fields_and_what_tag_finds(invoke):
    text = "🍐王明在北京大学读书。"
    fields = {"id": 7, "label": "news", "input_label": 1, "meta": {"tags": ["a"]}}
    save("in.jsonl", json.dumps({"text": text, **fields})[:-1] + ', "price": 1.10}')
    said = invoke("suggest", "general", "in.jsonl", "-o", "out.jsonl")
    assert "Chose 1 of 1 texts (11 characters)" in said.output
    (row,) = read_lines("out.jsonl")
    assert row["label"] == [[2, 4, "PER"], [5, 9, "ORG"]]
    assert row["input_input_label"] == fields.pop("label")
    assert fields.items() <= row.items()
    assert '"price": 1.10' in Path("out.jsonl").read_text("utf-8")
    invoke("tag", "general", "in.jsonl", "-o", "tagged.jsonl")
    (record,), (tagged,) = read_corpus("out.jsonl"), read_lines("tagged.jsonl")
    assert record.mentions == [(ent["start"], ent["end"], ent["label"]) for ent in tagged["ents"]]


def test_label_studio_gets_tasks_with_scored_predictions(invoke):
    save("in.csv", "编号,正文,text", "007,🍐王明来了,other", encoding="gb18030")
    options = "--text-field", "正文", "--encoding", "gb18030", "--to", "label-studio"
    said = invoke("suggest", "general", "in.csv", "-o", "out", *options).output
    (task,) = srsly.read_json("out")
    assert task["data"] == {"text": "🍐王明来了", "编号": "007", "input_text": "other"}
    (region,) = task["predictions"][0]["result"]
    assert region["value"] == {"start": 1, "end": 3, "text": "王明", "labels": ["PER"]}
    assert 0.5 < region["score"] <= 1
    assert '<Label value="MONEY"/>' in said


def test_the_interface_has_the_labels_of_the_model_and_the_corpus(invoke, ruler):
    save("old.bmes", "梨 S-PRODUCT")
    arguments = save("in.txt", "去南京"), "-o", "out.json", "--exclude", "old.bmes"
    said = invoke("suggest", ruler, *arguments).output
    view = ElementTree.fromstring(re.search("<View>.*</View>", said, re.DOTALL)[0])
    assert [label.get("value") for label in view.iter("Label")] == ['<A&"B">', "LOC", "PRODUCT"]
    (region,) = srsly.read_json("out.json")[0]["predictions"][0]["result"]
    assert region["from_name"] == view.find("Labels").get("name")
    assert region["to_name"] == view.find("Text").get("name")
    assert "score" not in region


def test_rounds_never_repeat_a_text(invoke, ruler, repo):
    export = repo / "tests" / "data" / "label_studio" / "export.json"
    # Of these, one was skipped and one never opened.
    exported = [task["data"]["text"] for task in srsly.read_json(export)]
    texts = ["去南京", "到上海", "回苏州", *PLAIN]
    srsly.write_jsonl("in.jsonl", ({"text": text} for text in exported + texts))
    excluded = ["--exclude", export]
    for name in ("a.json", "b.jsonl", "c.jsonl"):
        said = invoke("suggest", ruler, "in.jsonl", "-o", name, "--top", 2, *excluded).output
        excluded += ["--exclude", name]
    assert "Left out 12 " in said
    rows = [task["data"] for task in srsly.read_json("a.json")]
    rows += read_lines("b.jsonl") + read_lines("c.jsonl")
    assert sorted(row["text"] for row in rows) == sorted(texts)
    with pytest.raises(InputError, match="no text with words that --exclude lacks"):
        invoke("suggest", ruler, "in.jsonl", "-o", "d.json", *excluded)
    assert not Path("d.json").exists()


def test_a_pipeline_with_no_scores_or_no_entities_says_so(invoke, ruler):
    said = invoke("suggest", ruler, save("a.txt", *PLAIN, "去南京"), "-o", "a.jsonl", "--top", 1)
    assert "gives no scores" in said.output
    line = {"text": "去南京", "label": [[1, 3, "LOC"]], "offsets": "utf16", "unknown": []}
    assert read_lines("a.jsonl") == [line | {"cn_lattice_checksum": "c9508bd42"}]
    said = invoke("suggest", ruler, save("b.txt", *PLAIN), "-o", "b.jsonl")
    assert "finds no entities" in said.output
    assert len(read_lines("b.jsonl")) == 3


def test_a_few_bad_records_are_reported_and_left_out(invoke, ruler):
    save("in.jsonl", '{"text": "去南京"}', '{"text": 3}', "", '{"text": "半\\ud83c个"}')
    said = invoke("suggest", ruler, "in.jsonl", "-o", "out.jsonl").output
    assert "Warning: Bad record: in.jsonl, line 2" in said
    assert [row["text"] for row in read_lines("out.jsonl")] == ["去南京", "半\ufffd个"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("in.txt -o out.xml", "Cannot tell what to write"),
        ("in.txt -o out.jsonl --to bmes", "Unknown --to 'bmes'"),
        ("in.txt -o . --to doccano", "not a regular file"),
        ("in.txt -o in.txt --to doccano", "also an input"),
        ("in.txt -o out.jsonl --exclude out.jsonl", "also an input"),
        ("in.txt -o out.jsonl --exclude missing", "missing does not exist"),
        ("in.txt -o out.jsonl --exclude in.txt", "--exclude takes"),
        ("missing -o out.jsonl", "missing does not exist"),
        ("empty.txt -o out.jsonl", "holds no text"),
        ("gbk.txt -o out.jsonl", "--encoding(.|\n)*Gave up on gbk.txt"),
    ],
)
def test_a_refusal_keeps_the_earlier_output(invoke, ruler, arguments, expected):
    save("in.txt", *PLAIN), save("gbk.txt", *PLAIN, encoding="gbk"), save("empty.txt", " ")
    save("out.jsonl", "mine")
    with pytest.raises(InputError, match=expected):
        invoke("suggest", ruler, *arguments.split())
    assert Path("out.jsonl").read_text("utf-8") == "mine\n"
