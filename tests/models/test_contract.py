"""What every config promises, after a short run of the project on the sample."""

import contextlib
import pickle
import zipfile
from pathlib import Path
from statistics import mean

import pytest
import spacy
from typer.testing import CliRunner

from spacy_cn_lattice import make_example
from spacy_cn_lattice.cli import app
from spacy_cn_lattice.cli.init import write_project
from spacy_cn_lattice.errors import InputError

NAMES = {path.stem for path in (Path(__file__).parents[2] / "configs").glob("*.cfg")}
# tests/bert covers the others, with a tiny transformer.
CONFIGS = sorted(name for name in NAMES if not name.startswith("bert_"))
FITTED = {"crf", "hmm"}
# The others take minutes together. The quick run has their stored pipelines.
QUICK = {"default"}
WITH_LEXICON = {
    *("default", "accurate", "scratch", "nested", "exsoftword", "lattice_lstm", "lattice_lstm_cnn"),
    *("softlexicon_lstm", "softlexicon_transformer"),
}
SHORT = (
    "training.max_steps=90 training.eval_frequency=90 training.batcher.size=2500 "
    "training.optimizer.learn_rate.warmup_steps=10 "
    "components.cn_lattice_ner.augmenter.adversarial_noise=0 paths.vectors=null"
)
ODD = [
    *("", " ", "\r\n", "梨", " 香梨 ", "库尔勒\n香梨", "库尔勒香梨\u200b产自\ufeff新疆", "\0"),
    *("A  股😀𠮷👨‍👩‍👧", "ＡＢＣ１２新疆\u3000香梨\tTea", "\u200b"),
]


def step(name, **options):
    flags = [part for key, value in options.items() for part in (f"--{key}", value)]
    result = CliRunner().invoke(app, ["project", name, "--corpus", "sample", *flags])
    assert result.exit_code == 0, result.output


def list_entities(doc):
    return [(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents]


def assert_same(doc, other):
    assert list_entities(doc) == list_entities(other)
    assert [e._.score for e in doc.ents] == pytest.approx([e._.score for e in other.ents], abs=1e-4)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_project(folder)
    with contextlib.chdir(folder):
        step("convert")
    return folder


def mark(name):
    """The group keeps a config's tests in one worker, so that it is trained once."""
    slow = [] if name in QUICK else [pytest.mark.slow]
    return pytest.param(name, marks=[pytest.mark.xdist_group(name), *slow])


@pytest.fixture(scope="module", params=[mark(name) for name in CONFIGS])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def path(project, name):
    with contextlib.chdir(project):
        step("train", run=name, config=name, overrides="" if name in FITTED else SHORT)
    return project / "training" / "sample" / name / "model-best"


@pytest.fixture(scope="module")
def model(path):
    return spacy.load(path)


@pytest.fixture(scope="module")
def texts(sample):
    return [record.text for record in sample["test"][:20]]


def test_it_learns_and_is_surer_of_right_mentions(model, sample):
    records = sample["dev"] + sample["test"]
    right, wrong = [], []
    for record, doc in zip(records, model.pipe(r.text for r in records), strict=True):
        for mention, ent in zip(list_entities(doc), doc.ents, strict=True):
            (right if mention in record.mentions else wrong).append(ent._.score)
    n_gold = sum(len(record.mentions) for record in records)
    assert 2 * len(right) / (len(right) + len(wrong) + n_gold) > 0.5
    assert mean(right) > mean(wrong)


def test_its_wheel_and_its_bytes_predict_the_same(project, name, model, texts, tmp_path):
    with contextlib.chdir(project):
        step("evaluate", run=name, package=name)
        step("package", run=name, package=name, version="1.0.0")
    zipfile.ZipFile(project / f"packages/zh_{name}-1.0.0-py3-none-any.whl").extractall(tmp_path)
    packaged = spacy.util.load_model_from_init_py(tmp_path / f"zh_{name}" / "__init__.py")
    needs_torch = any(item.startswith("torch") for item in packaged.meta["requirements"])
    assert needs_torch == (name not in {"default", "accurate", "scratch", "nested", *FITTED})
    from_bytes = spacy.util.load_model_from_config(model.config).from_bytes(model.to_bytes())
    for other in (packaged, from_bytes, pickle.loads(pickle.dumps(model))):
        for doc, expected in zip(other.pipe(texts), model.pipe(texts), strict=True):
            assert_same(doc, expected)


def test_any_text_gives_legal_entities_in_any_batch(model, texts):
    batch = [*ODD, *texts, *ODD]
    for text, doc in zip(batch, model.pipe(batch), strict=True):
        assert doc.text == text
        assert_same(doc, model(text))
        for ent in doc.ents:
            assert [ent.text] == ent.text.strip().strip("\u200b\ufeff").splitlines()
            assert ent.label_ in ("LOC", "ORG", "PRODUCT")
            assert 0 < ent._.score <= 1


def test_a_long_text_is_tagged_to_its_end(model, texts):
    paragraph = "".join(texts)
    n_copies = 1 + 9000 // len(paragraph)
    entities = model(paragraph * n_copies).ents
    copies = [ent.start_char // len(paragraph) for ent in entities]
    assert min(map(copies.count, range(n_copies))) > len(model(paragraph).ents) / 2


def test_it_decodes_around_entities_on_the_doc(model, texts):
    doc = model.make_doc(texts[0])
    doc.ents = [doc.char_span(1, 3, "KEPT")]
    assert (1, 3, "KEPT") in list_entities(model(doc))


def test_added_words_work_or_the_error_names_a_config(name, path):
    nlp = spacy.load(path)
    ner, text = nlp.get_pipe("cn_lattice_ner"), "当地盛产青禾脆玉梨，远销各地。"
    if name not in WITH_LEXICON:
        with pytest.raises(InputError, match="softlexicon_lstm"):
            ner.add_words(["青禾脆玉梨"])
        return
    ner.candidates_key = "all"
    ner.cfg["temperature"] = 2.0  # A pretrained model is otherwise too sure to get any surer.

    def get_score():
        doc = nlp(text)
        group = doc.spans["all"]
        scores = zip(group, group.attrs["scores"], strict=True)
        return sum(s for span, s in scores if (span.text, span.label_) == ("青禾脆玉梨", "PRODUCT"))

    before = get_score()
    ner.add_words(["青禾脆玉梨"], label="PRODUCT")
    assert (4, 9, "青禾脆玉梨") in ner.match_words(text)
    assert get_score() > before


def test_training_resumes_with_a_new_label(name, path):
    nlp = spacy.load(path)
    ner = nlp.get_pipe("cn_lattice_ner")
    if name in FITTED:
        with pytest.raises(InputError, match=r"nlp\.initialize again"):
            ner.add_label("PER")
        return
    ner.add_label("PER")
    optimizer = nlp.resume_training()
    examples = [make_example(nlp, "记者采访了王小梅。", [(5, 8, "PER")])]
    losses = [nlp.update(examples, sgd=optimizer)["cn_lattice_ner"] for _ in range(15)]
    assert 0 < losses[-1] < losses[0]
