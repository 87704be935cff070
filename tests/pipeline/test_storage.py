"""Particular faults in saved components, and in settings. test_damage.py has random ones."""

import json
import shutil
import zlib

import pytest
import spacy
import srsly

from spacy_cn_lattice import make_example
from spacy_cn_lattice.errors import InputError

TEXT = "库尔勒香梨产自新疆。"


@pytest.fixture
def folder(trained_path, tmp_path):
    return shutil.copytree(trained_path, tmp_path / "copy") / "cn_lattice_ner"


def make_small(**chars):
    config = {"model": {"features": {"chars": chars}, "encoder": {"width": 16}}}
    nlp = spacy.blank("zh")
    return nlp, nlp.add_pipe("cn_lattice_ner", config=config)


def start_small(labels=("LOC", "ORG"), **chars):
    nlp, ner = make_small(**chars)
    ner.initialize(lambda: [make_example(nlp, "A股在新疆", [])], labels=labels, lexicon=[])
    return ner


def as_format_1(data, **changes):
    """Return a component's bytes with some parts or fields replaced, and checksums that agree."""
    parts = srsly.msgpack_loads(data)
    cfg = json.loads(parts.pop("cfg"))
    parts = {name: changes.pop(name, part) for name, part in parts.items()}
    cfg |= {"format": 1, "checksums": {k: zlib.crc32(v) for k, v in parts.items()}, **changes}
    return srsly.msgpack_dumps({**parts, "cfg": json.dumps(cfg).encode()})


def assert_refused(ner, data, match, **options):
    before = ner.to_bytes(), list(ner.find_mentions([TEXT]))
    with pytest.raises(InputError, match=match):
        ner.from_bytes(data, **options)
    assert (ner.to_bytes(), list(ner.find_mentions([TEXT]))) == before


@pytest.mark.parametrize("name", ["cfg", "model", "words"])
@pytest.mark.parametrize("cause", ["truncated", "missing"])
def test_a_broken_file_is_named(folder, name, cause):
    data = (folder / name).read_bytes()
    (folder / name).unlink()
    if cause == "truncated":
        (folder / name).write_bytes(data[: len(data) // 2])
    with pytest.raises(InputError, match=f"cn_lattice_ner.{name} is {cause}"):
        spacy.load(folder.parent)


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "cfg").write_text('{"format": 99}')
    with pytest.raises(InputError, match=r"cfg has format version 99.*Upgrade"):
        spacy.load(folder.parent)


def test_truncated_bytes_are_refused():
    ner = start_small()
    assert_refused(ner, ner.to_bytes()[:-100], "truncated")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"LOC",', '"LOC", "PER",'),
        ('"LOC",', ""),
        ('"LOC"', '"LOK"'),
        ('"temperature": 1.0', '"temperature": 0'),
        ('"words"', '"wurds"'),
        ('"cfg"', '"cgf"'),
    ],
)
def test_an_edited_cfg_is_refused(folder, old, new):
    (folder / "cfg").write_text((folder / "cfg").read_text().replace(old, new))
    with pytest.raises(InputError, match="cfg is truncated or damaged"):
        spacy.load(folder.parent)


def test_a_cfg_saved_on_windows_still_loads(folder, trained, describe):
    (folder / "cfg").write_text((folder / "cfg").read_text(), "utf-8-sig", newline="\r\n")
    assert describe(spacy.load(folder.parent)(TEXT)) == describe(trained(TEXT))


@pytest.mark.parametrize(
    ("changes", "match"),
    [
        ({"labels": ["LOC", "ORG", "PER"]}, "has the shape"),
        ({"labels": ["LOC"]}, "has the shape"),
        ({"labels": ["LOC", "LOC"]}, "different names"),
        ({"temperature": 0}, "temperature"),
        (
            {"words": srsly.msgpack_dumps([("新疆", [2], None, False)])},
            "label that the model lacks",
        ),
        ({"words": srsly.msgpack_dumps([("新疆", [-9], None, False)])}, "label that the model"),
        ({"words": srsly.msgpack_dumps([("新疆", [], bytes(8), False)])}, "vector of '新疆'"),
    ],
)
def test_right_checksums_do_not_let_wrong_content_in(changes, match):
    ner = start_small()
    assert_refused(ner, as_format_1(ner.to_bytes(), **changes), match)


def test_a_table_cut_to_one_row_is_refused():
    cut = start_small()
    layer = next(layer for layer in cut.model.walk() if layer.name == "char_embed")
    layer.set_param("E", layer.get_param("E")[:1])
    assert_refused(start_small(), cut.to_bytes(), "char_embed's E has the shape")
    with pytest.raises(IndexError, match="too short"):
        list(cut.find_mentions([TEXT]))


def test_parts_that_are_left_out_must_fit_those_that_are_loaded():
    grown, plain = start_small(), start_small()
    grown.add_label("PER")
    grown.add_words(["新疆"], label="PER")
    assert_refused(plain, grown.to_bytes(exclude=["model"]), "weights in use")
    assert_refused(plain, start_small(["ORG", "LOC"]).to_bytes(), "in use", exclude=["model"])
    assert_refused(grown, plain.to_bytes(), "added words", exclude=["words"])
    other = start_small(["LOC", "ORG", "DATE"])
    assert_refused(grown, other.to_bytes(exclude=["words"]), "added words")


def test_words_alone_move_between_components_with_the_same_labels():
    source, target = start_small(), start_small()
    source.add_words(["香梨"], label="ORG")
    weights, known = target.model.to_bytes(), target.match_words(TEXT)
    target.from_bytes(source.to_bytes(exclude=["model"]))
    assert target.match_words(TEXT) == sorted([*known, (3, 5, "香梨")])
    assert target.model.to_bytes() == weights


def test_a_component_with_no_weights_yet_saves_and_loads():
    _, ner = make_small()
    ner.add_label("LOC")
    loaded = start_small().from_bytes(ner.to_bytes())
    assert loaded.labels == ("LOC",)
    with pytest.raises(InputError, match="not initialized"):
        loaded.find_mentions([TEXT])


def test_a_failed_save_leaves_the_old_files_whole(tmp_path):
    resource = pytest.importorskip("resource")
    ner = start_small()
    ner.to_disk(tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    ner.add_label("PER")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            ner.to_disk(tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "value", "match"),
    [
        ("features.bigrams", None, "other layers"),
        ("encoder.width", 32, "sizes"),
        ("encoder.dilations", [1, 2, 4, 1, 2, 2], "dilations"),
        ("features.words.pooling", "count", "pooling"),
        ("features.chars.keep_case", True, "keep_case"),
        ("features.chars.n_spare_rows", 5, "n_spare_rows"),
    ],
)
def test_a_setting_that_the_weights_depend_on_is_refused_at_load(load, name, value, match):
    with pytest.raises(InputError, match=f"model that the config describes.*{match}"):
        load(**{f"model.{name}": value})


def test_capitals_give_keep_case_away_in_a_file_that_does_not_save_it():
    cased = start_small(keep_case=True)
    del next(x for x in cased.model.walk() if x.name == "char_embed").attrs["keep_case"]
    assert_refused(start_small(), cased.to_bytes(), "keep_case")


@pytest.mark.parametrize(("rate", "learns"), [(0.0, True), (1.0, False)])
def test_a_dropout_rate_given_at_load_is_applied(rate, learns):
    nlp, ner = make_small(id_dropout=rate)
    ner.from_bytes(start_small().to_bytes())
    ner.update([make_example(nlp, "在新疆", [(1, 3, "LOC")])])
    layer = next(layer for layer in ner.model.walk() if layer.name == "char_embed")
    assert layer.get_grad("E").any() == learns


@pytest.mark.parametrize(
    ("factory", "name", "value"),
    [
        ("cn_lattice_ner", "threshold", 50),
        ("cn_lattice_ner", "boundaries", "Split"),
        ("cn_lattice_ner", "spans_key", "taken"),
        ("cn_lattice_vote", "threshold", -1),
        ("cn_lattice_vote", "method", "loudest"),
        ("cn_lattice_vote", "spans_keys", ["a", "a"]),
    ],
)
def test_a_bad_setting_gives_the_constructors_error(factory, name, value):
    good = {"candidates_key": "taken"} if factory == "cn_lattice_ner" else {"spans_keys": ["a"]}
    with pytest.raises(InputError) as at_first:
        spacy.blank("zh").add_pipe(factory, config={**good, name: value})
    pipe = spacy.blank("zh").add_pipe(factory, config=good)
    with pytest.raises(InputError) as later:
        setattr(pipe, name, value)
    assert str(later.value) == str(at_first.value)
    assert getattr(pipe, name) != value


def test_the_model_says_why_it_takes_no_docs(trained):
    with pytest.raises(InputError, match="spacy debug model"):
        trained.get_pipe("cn_lattice_ner").model.predict([trained.make_doc(TEXT)])
