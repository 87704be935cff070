"""Going on from a trained pipeline."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
import spacy
import srsly
from typer.testing import CliRunner

import spacy_cn_lattice
from spacy_cn_lattice.cli import app
from spacy_cn_lattice.cli.init import write_project
from spacy_cn_lattice.cli.project.layout import Run
from spacy_cn_lattice.corpus import read_corpus, write_corpus
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.evaluation import evaluate
from spacy_cn_lattice.evaluation.kept import excuse_kept
from spacy_cn_lattice.recipes import rehearsal
from spacy_cn_lattice.recipes.base import load_base
from spacy_cn_lattice.recipes.train import Recipe
from spacy_cn_lattice.types import Mention, Record

STORED = Path(__file__).parent.parent / "data" / "pipelines"
TINY = STORED / "af17298" / "default"
NER, RUN = "cn_lattice_ner", Run("goods", "next")
NAMES = "--corpus goods --run next"
EVALUATE = f"project evaluate {NAMES} --package mine"
CHECK = "project check --corpus sample --run x --config default --package x --version 1.0 --base"


def invoke(command, *more):
    result = CliRunner().invoke(app, [*command.split(), *map(str, more)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return " ".join(result.output.split())


def train(base, *more, n_steps=2, rate=0.004):
    schedule = "training.optimizer.learn_rate"
    overrides = f"training.max_steps={n_steps} {schedule}.warmup_steps=1 {schedule}.rate={rate}"
    command = f"project train {NAMES} --config default --base"
    return invoke(command, base, "--overrides", overrides, *more)


def package():
    """Return the wheel's meta."""
    invoke(f"project package {NAMES} --package mine --version 1.0")
    with zipfile.ZipFile("packages/zh_mine-1.0-py3-none-any.whl") as wheel:
        return json.loads(wheel.read("zh_mine/meta.json"))


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, sample):
    """Its corpus, `goods`, marks the sample's products as GOODS, and its places, and no more."""
    write_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rehearsal, "EXTRA_CHARS", 1000)
    names = {"PRODUCT": "GOODS", "LOC": "LOC"}
    for split, records in sample.items():
        renamed = (
            Record(text, [m._replace(label=names[m.label]) for m in ms if m.label in names], [])
            for text, ms, *_ in records[:60]
        )
        write_corpus(renamed, RUN.get_split(split))


@pytest.mark.slow
def test_general_learns_a_label_keeps_its_own_and_is_packaged(monkeypatch):
    monkeypatch.setattr(rehearsal, "EXTRA_CHARS", 6000)
    assert "New labels: GOODS" in train("general", "--drop", "TIME, PERCENT", n_steps=120)
    assert "not scored" in invoke(EVALUATE)
    nlp, metrics = spacy.load(RUN.model), srsly.read_json(RUN.metrics)
    assert nlp.pipe_labels[NER] == ["PER", "LOC", "ORG", "DATE", "MONEY", "GOODS"]
    text = "2019年3月，王建国在北京大学见到了玛丽亚，花了300元。"
    before, after = (
        [(e.text, e.label_) for e in f(text).ents] for f in (spacy_cn_lattice.load(), nlp)
    )
    assert after == before and len(before) == 5
    assert nlp.get_pipe(NER).model.attrs["full_step"].value == 130
    assert nlp.get_pipe(NER).augmenter.learns_agreement
    assert nlp.get_pipe(NER).cfg["ceiling"] < 1

    assert metrics["ents_per_type"].keys() == {"GOODS", "LOC"}
    assert nlp.meta["performance"]["ents_per_type"].keys() == {"GOODS", "LOC"}
    assert metrics["ents_per_type"]["GOODS"]["f"] > 0.4
    assert metrics["vars"]["base"] == "general"
    meta = package()
    assert "zh_cn_lattice_general" in meta["license_terms"]
    assert meta["license"] == "LicenseRef-Other-Terms AND CC-BY-SA-4.0"
    assert "Universal NER" in str(meta["sources"]) and meta["sources"][0] == {"name": "goods"}
    assert "leave out PER, ORG, DATE, MONEY" in meta["description"]


def test_it_starts_from_the_weights_and_words_and_leaves_the_base_alone():
    base = spacy.load(shutil.copytree(TINY, "base"))
    files = {path: path.read_bytes() for path in Path("base").rglob("*") if path.is_file()}
    output = train("base")
    assert "Kept, though the corpus lacks them: ORG, PRODUCT" in output
    assert "rename GOODS to PRODUCT" in output and "keeps its own model" in output
    nlp, text = spacy.load(RUN.model), "青禾研究院培育的新品种叫青禾脆梨，产自云岭溪。"
    assert (0, 5, "青禾研究院") in nlp.get_pipe(NER).match_words(text)
    assert [e.text for e in nlp(text).ents] == [e.text for e in base(text).ents] != []
    assert all(path.read_bytes() == data for path, data in files.items())


def test_kept_labels_count_in_no_score_unless_the_data_marks_them(sample):
    train(TINY)
    nlp, dev = spacy.load(RUN.model), list(read_corpus(RUN.get_split("dev")))
    plain = evaluate(nlp, dev).per_label
    correct, predicted, gold = map(sum, zip(plain["LOC"], plain["GOODS"], strict=True))
    assert nlp.meta["performance"]["ents_f"] == pytest.approx(2 * correct / (predicted + gold))

    examples = [spacy_cn_lattice.make_example(nlp, r.text, r.mentions) for r in dev]
    assert nlp.evaluate(examples)["ents_per_type"].keys() == {"LOC", "GOODS"}

    n_excused = 0
    for example, record in zip(excuse_kept(nlp, dev), dev, strict=True):
        for ent in nlp(record.text).ents:
            if not any(m.start < ent.end and ent.start < m.end for m in record.mentions):
                is_unknown = {token.ent_iob for token in example.y[ent.start : ent.end]} == {0}
                assert is_unknown == (ent.label_ in ("ORG", "PRODUCT"))
                n_excused += is_unknown
    assert n_excused

    write_corpus(sample["test"], RUN.get_split("test"))
    invoke(EVALUATE)
    assert srsly.read_json(RUN.metrics)["ents_per_type"]["PRODUCT"]["f"] > 0


def mark_products(records):
    """One place is left marked, too."""
    first = next(record for record in records if any(m.label == "LOC" for m in record.mentions))
    return [r.without({"ORG"} if r is first else {"ORG", "LOC"}) for r in records]


def test_a_leftover_mark_neither_teaches_nor_scores_its_label(sample):
    for split, records in sample.items():
        write_corpus(mark_products(records[:60]), RUN.get_split(split))
    output = train(TINY)
    assert "only a few of what the base calls LOC" in output and "lacks them: LOC, ORG" in output
    nlp = spacy.load(RUN.model)
    assert nlp.meta["performance"]["ents_per_type"].keys() == {"PRODUCT"}
    assert nlp.get_pipe(NER).scorer.kept_labels == ["LOC", "ORG"]
    assert "lacks them: LOC, ORG" in invoke(EVALUATE)
    assert srsly.read_json(RUN.metrics)["ents_per_type"].keys() == {"PRODUCT"}
    train(TINY, "--drop", "all")
    assert spacy.load(RUN.model).pipe_labels[NER] == ["PRODUCT"]


def test_a_flat_base_advises_on_nested_entities_and_escapes_a_label():
    spans = [(0, 7, "BODY\x1b[31m"), (0, 2, "LOC")]
    write_corpus([("赵县农业农村局开会", spans)], RUN.get_split("train"))
    output = train(TINY, "--drop", "all")
    assert "--vars.config nested, and no --vars.base" in output
    assert "New labels: BODY\\x1b[31m" in output


def test_a_bases_changed_settings_come_along_unless_overridden():
    base = spacy.load(TINY)
    base.get_pipe(NER).threshold, base.get_pipe(NER).boundaries = 0.9, "split"
    recipe = Recipe(base=base, overrides={f"components.{NER}.threshold": 0.0})
    ner = recipe.base.copy(recipe.config).get_pipe(NER)
    assert (ner.threshold, ner.boundaries) == (0.0, "split")


@pytest.mark.filterwarnings("ignore:The base keeps")
def test_a_base_gains_no_feature_from_a_newer_default():
    recipe = Recipe(base=STORED / "cc6bc76" / "with_ids")
    ner, text = recipe.base.copy(recipe.config).get_pipe(NER), "库尔勒香梨产自新疆。"
    assert list(ner.find_mentions([text])) == list(recipe.base.ner.find_mentions([text]))


def test_dropping_all_leaves_the_corpus_labels_and_rehearses_nothing(monkeypatch):
    monkeypatch.delattr(rehearsal.Rehearsal, "teach")
    train(TINY, "--drop", "all")
    assert spacy.load(RUN.model).pipe_labels[NER] == ["LOC", "GOODS"]
    with pytest.raises(InputError, match="which the corpus teaches"):
        train(TINY, "--drop", "LOC")


def test_a_runs_own_model_is_kept_as_model_base_and_credits_add_up():
    shutil.copytree(TINY, RUN.model)
    meta = srsly.read_json(RUN.model / "meta.json")
    srsly.write_json(RUN.model / "meta.json", {**meta, "vars": {"corpus": "resume"}})
    for _ in range(2):
        before = RUN.fingerprint()
        earlier = (RUN.model / NER / "model").read_bytes()
        assert "moved to model-base" in train(RUN.model)
        assert (RUN.model.with_name("model-base") / NER / "model").read_bytes() == earlier
        assert RUN.fingerprint() != before
    invoke(EVALUATE)
    meta = package()
    assert [source["name"][:10] for source in meta["sources"]] == ["goods", "Resume NER"]
    assert "a model of the resume corpus (Subject to" in meta["license_terms"]


def test_rehearsal_adds_to_the_gold_and_reads_no_dev_text_nor_new_name():
    gold, dev = (list(read_corpus(RUN.get_split(split))) for split in ("train", "dev"))
    name = next(r.text[m.start : m.end] for r in gold for m in r.mentions if m.label == "GOODS")
    other = "ABC果业公司在广西收购。"
    Path("raw.txt").write_text(
        "\n".join([other, f"他买了{name}。", *(r.text for r in dev)]), "utf-8"
    )
    base = load_base(str(TINY))
    unseen = [*dev[:5], Record("\n".join(r.text for r in dev[5:]), [], [])]
    records = rehearsal.Rehearsal("raw.txt").teach(base, gold, unseen, {"LOC", "GOODS"}, {"ORG"})
    for record, given in zip(records, gold, strict=False):
        assert [m for m in record.spans if m.label != "ORG"] == given.mentions
    extra = records[len(gold) :]
    assert extra[0][:2] == (other, [Mention(0, 7, "ORG"), Mention(8, 10, "LOC")])
    assert not {r.text for r in extra} & {f"他买了{name}。", *(r.text for r in dev)}
    assert 1000 <= sum(len(r.text) for r in extra) < 1200
    assert "PRODUCT" not in {m.label for r in extra for m in r.spans}


@pytest.mark.parametrize(("nests", "n_added"), [(False, 1), (True, 3)])
def test_only_a_nested_base_rehearses_inside_and_around_the_gold(nests, n_added):
    record = Record("0123456789", [Mention(2, 5, "NEW")], [])
    found = [Mention(*bounds, "OLD") for bounds in [(7, 9), (2, 4), (1, 6), (2, 5), (4, 7)]]
    spans = rehearsal._complete(record, found, nests=nests).spans
    assert spans == sorted(record.mentions + found[:n_added])


@pytest.mark.slow
def test_a_nested_base_stays_nested_and_a_ruler_stays_with_it(sample):
    head = {"@architectures": "spacy-cn-lattice.NestedCRFHead.v1"}
    model = {"@architectures": "spacy-cn-lattice.Tagger.v1", "head": head}
    nlp = spacy.blank("zh")
    ner = nlp.add_pipe(NER, config={"model": model})
    mentions = [(0, 7, "ORG"), (0, 2, "LOC")]
    examples = [spacy_cn_lattice.make_example(nlp, "赵县农业农村局开会", mentions)]
    ner.initialize(lambda: examples, lexicon=[])
    for _ in range(60):
        nlp.update(examples)
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "EVENT", "pattern": "开会"}])
    nlp.to_disk("nested")
    train("nested")
    invoke(EVALUATE)
    doc = spacy.load(RUN.model)("赵县农业农村局开会")
    assert {(span.start, span.end, span.label_) for span in doc.spans["sc"]} == set(mentions)
    assert [ent.label_ for ent in doc.ents] == ["ORG", "EVENT"]
    assert srsly.read_json(RUN.model / "meta.json")["kept_labels"] == ["ORG", "EVENT"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["format_1", "af17298/mln", "af17298/stack_lstm", "af17298/bert_crf"],
)
def test_an_earlier_releases_pipeline_is_a_base(name):
    if package := {"af17298/stack_lstm": "torch", "af17298/bert_crf": "transformers"}.get(name):
        pytest.importorskip(package)
    train(STORED / name, rate=1e-7)
    nlp, base = spacy.load(RUN.model), spacy.load(STORED / name)
    assert nlp.pipe_names == base.pipe_names
    assert nlp.pipe_labels[NER] == ["LOC", "ORG", "PRODUCT", "GOODS"]
    text = "河北赵县的雪花梨和鸭梨都很有名，库尔勒香梨产自新疆。"
    # Averaging the weights, and the new calibration, may lose a doubtful mention.
    found, before = ({(e.text, e.label_) for e in f(text).ents} for f in (nlp, base))
    assert found <= before and len(found) > len(before) / 2


@pytest.mark.parametrize(
    ("base", "flags", "message"),
    [
        ("missing", "", "--vars.base: Cannot load"),
        (STORED / "af17298/hmm", "", "fitted in one go"),
        (STORED / "af17298/tok2vec", "", "components are tok2vec, ner"),
        (STORED / "af17298/vote_majority", "", "that it was made from"),
        ("untrained", "", "not initialized"),
        ("", "--drop PER", "Give --vars.base too"),
        (TINY, "--drop PER", "LOC, ORG, PRODUCT"),
        (TINY, "--rehearse missing.txt", "--vars.rehearse"),
        (TINY, "--pretrained large", "would do nothing"),
        (TINY, f"--overrides initialize.components.{NER}.lexicon=[jieba]", "would do nothing"),
        (TINY, f"--overrides components.{NER}.model.encoder.width=8", "cannot change"),
    ],
)
def test_check_explains_a_bad_base(base, flags, message):
    untrained = spacy.blank("zh")
    untrained.add_pipe(NER)
    untrained.to_disk("untrained")
    with pytest.raises(InputError, match=message):
        invoke(CHECK, base, *flags.split())
