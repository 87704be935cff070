"""Store tiny pipelines made by a release, with what they predict, and the project that it writes.

    python tests/data/pipelines/store.py RELEASE [NAME ...]

Run it where a clone of that release is the installed spacy-cn-lattice, with every extra. It writes
a folder RELEASE beside this file and under ../projects, and leaves alone what is there already.
When a release registers a new architecture or factory, add a pipeline that uses it to MAKERS.
Its imports are those of the last release that was stored, cc6bc76.
"""

import contextlib
import inspect
import json
import pkgutil
import random
import re
import shutil
import string
import subprocess
import sys
import zlib
from collections import Counter
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import spacy
import srsly
import typer
from spacy.util import fix_random_seed, load_config, load_model_from_config

import spacy_cn_lattice
from spacy_cn_lattice import make_example
from spacy_cn_lattice.cli import app
from spacy_cn_lattice.corpus import read_corpus

NER = "cn_lattice_ner"
TEXTS = [
    "青禾研究院培育的新品种叫青禾脆梨，产自云岭溪。",
    "库尔勒香梨产自新疆。",
    "陽澄湖大閘蟹\n２０２６年 A  股😀",
    "河北赵县的雪花梨和鸭梨都很有名，鸭梨也叫青禾梨。",
    "ABC果业公司 在 广西 收购 香梨 ， abc果业公司 没有 。",
    "青禾厂和云岭溪都种青禾脆梨，青禾厂在四川。",
]
# Longer than any model's window.
LONG = "".join([TEXTS[1], TEXTS[3], TEXTS[0]]) * 10
ADDED = {"青禾研究院": "ORG", "青禾脆梨": "PRODUCT", "云岭溪": None}
REMOVED = ["新疆"]
NAMES = {"names": "四川\n广西\n新疆\n香梨\n", "name_kinds": np.array([4, 4, 5, 2**40])}
WIDTHS = {"width": 12, "input_width": 12, "char_width": 8, "word_width": 4}


def ours(name, **settings):
    return {"@architectures": f"spacy-cn-lattice.{name}.v1", **settings}


@cache
def read(split):
    return list(read_corpus(Path("assets", "sample", f"{split}.bmes")))


def make_examples(nlp, split):
    items = [(record.text, record.mentions) for record in read(split)[:240]]
    if split == "train":
        items += [
            ("ABC果业公司在广西收购香梨。", [(0, 7, "ORG"), (8, 10, "LOC"), (12, 14, "PRODUCT")])
        ] * 8
        items += [("他说abc都在 Guangxi 。", [])] * 8
    return [make_example(nlp, *item) for item in items]


def get_vector(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=4).round(3)


def write_resources():
    """A lexicon in jieba's format, and vectors. The pipelines name them by relative paths."""
    tags = {"LOC": "ns", "ORG": "nt", "PRODUCT": "nz"}
    counts = Counter(
        (record.text[start:end], tags[label])
        for record in read("train")
        for start, end, label in record.mentions
    )
    words = {word: (count, tag) for (word, tag), count in counts.most_common(60)}
    words |= dict.fromkeys(["产自", "品种", "公司", "有名", "收购", "新疆", "梨"], (5, "n"))
    lines = [f"{word} {count} {tag}\n" for word, (count, tag) in words.items() if " " not in word]
    Path("lexicon.txt").write_text("".join(lines), "utf-8")
    for name, keys in {"words.vec": list(words)[::2], "chars.vec": set("".join(words))}.items():
        lines = [" ".join([key, *map(str, get_vector(key))]) + "\n" for key in sorted(keys)]
        Path(name).write_text("".join(lines), "utf-8")


def write_bert():
    from transformers import BertConfig, BertModel, BertTokenizer

    counts = Counter(char for record in read("train") for char in record.text if char.isalpha())
    chars = {char for char, _ in counts.most_common(300) if not char.isupper()}
    chars |= set(string.ascii_lowercase + string.digits + '"，。、')
    pieces = ["[PAD]", "[unused1]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(chars)]
    Path("bert").mkdir(exist_ok=True)
    Path("bert", "vocab.txt").write_text("\n".join(pieces), "utf-8")
    BertTokenizer.from_pretrained("bert", do_lower_case=False).save_pretrained("bert")
    sizes = {"hidden_size": 12, "intermediate_size": 12, "max_position_embeddings": 64}
    config = BertConfig(vocab_size=len(pieces), num_hidden_layers=2, num_attention_heads=2, **sizes)
    BertModel(config).save_pretrained("bert")


def shrink(model):
    for key, value in model.items():
        if isinstance(value, dict):
            shrink(value)
        elif key in WIDTHS:
            model[key] = WIDTHS[key]
    for name, feature in model.get("features", {}).items():
        if feature and "width" in feature:
            feature["width"] = 8 if name == "chars" else 4
        if feature and name in ("chars", "bigrams"):
            feature.update(min_count=3 if name == "chars" else 6, n_spare_rows=10)


def train(nlp, n_steps=100):
    examples = make_examples(nlp, "train")
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.02
    for _ in range(n_steps):
        nlp.update(random.sample(examples, 12), sgd=optimizer, drop=0.05)
    return nlp


def from_config(name, *, model=None, paths=None, segmenter=None, n_steps=100):
    """`model` holds settings by their dotted names under the component's model."""
    config = load_config(Path("configs", f"{name}.cfg"))
    component, resources = config["components"][NER], config["initialize"]["components"][NER]
    shrink(component["model"])
    for key, value in (model or {}).items():
        spacy.util.set_dot_to_object(component["model"], key, value)
    component["candidates_key"] = "candidates"
    config["paths"].update(paths or {})
    if resources["lexicon"]:
        resources["lexicon"] = ["lexicon.txt"]
    if segmenter:
        resources["segmenter"] = segmenter
    if "transformer" in config["components"]:
        write_bert()
        config["paths"]["bert"] = "bert"
        config["components"]["transformer"]["model"]["learn_rate_scale"] = 0.5
    # jieba's own dictionary would add 2 MB to each pipeline that segments with it.
    finder = "spacy_cn_lattice.lexicon.segmenter.find_in_package"
    with (
        mock.patch(finder, return_value=Path(shutil.copyfile("lexicon.txt", "dict.txt"))),
        mock.patch("spacy_cn_lattice.pipeline.ner.read_names", return_value=NAMES, create=True),
    ):
        nlp = train(load_model_from_config(config, auto_fill=True), n_steps)
    ner, dev = nlp.get_pipe(NER), make_examples(nlp, "dev")
    if "transformer" in nlp.pipe_names:
        list(nlp.get_pipe("transformer").pipe(example.predicted for example in dev))
    ner.calibrate(dev)
    if ner.has_lexicon:
        for word, label in ADDED.items():
            vectors = [get_vector(word)] if config["paths"]["vectors"] else None
            ner.add_words([word], label=label, vectors=vectors)
        ner.remove_words(REMOVED)
    return nlp


def make_tok2vec(**changes):
    nlp = spacy.blank("zh")
    model = ours(
        "SoftLexiconTok2Vec",
        width=12,
        dilations=[1, 2],
        n_rows=100,
        lexicon=["lexicon.txt"],
        vectors="words.vec",
    )
    nlp.add_pipe("tok2vec", config={"model": model | changes})
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 12}
    nlp.add_pipe("ner", config={"model": {"tok2vec": listener, "hidden_width": 12}})
    return train(nlp, 200)


@cache
def write_encoder():
    """A tiny encoder with the tables of a model trained from scratch, adapted to the sample."""
    from spacy_cn_lattice.layers import encoders
    from spacy_cn_lattice.training.pretraining.fold import fold_tables

    features = {"chars": {"n_spare_rows": 0, "min_count": 3}, "bigrams": {"min_count": 6}}
    model = {"features": {**features, "words": {}}, "encoder": {"dilations": [1, 2], "width": 12}}
    for name, feature in model["features"].items():
        feature["width"] = 8 if name == "chars" else 4
    model["features"] |= {"hints": None, "profiles": None}
    nlp = spacy.blank("zh")
    ner = nlp.add_pipe(NER, config={"model": model})
    nlp.config["initialize"]["components"][NER] = {"lexicon": ["lexicon.txt"], "pretrained": None}
    train(nlp)
    fold_tables(chars := ner.model.get_ref("chars"))
    heads = {"mean": np.zeros(12), "std": np.ones(12), "basis": np.eye(12, 8)}
    for name, size in {"hidden": (12, 24), "states": (24, 8), "tags": (12, 5)}.items():
        heads[f"{name}_W"] = np.random.default_rng(0).normal(0, 0.2, size)
        heads[f"{name}_b"] = np.zeros(size[1])
    shape = encoders.Shape(8, 4, 4, 12, [1, 2], [2, 4])
    encoders.write_encoder(encoders.PretrainedEncoder(shape, chars, heads), Path("tiny.encoder"))
    write_bert()
    Path("raw.txt").write_text("\n".join(record.text for record in read("train")[:60]), "utf-8")
    run_project("pretrain", run="adapted", raw="raw.txt", pretrained="tiny.encoder", bert="bert")
    return "encoders/adapted.encoder"


@cache
def write_corpus():
    """Some of the sample, with its products as GOODS, and a text with nested and odd mentions."""
    Path("assets", "goods").mkdir()
    names = {"PRODUCT": "GOODS", "LOC": "LOC"}
    for split, size in {"train": 60, "dev": 15, "test": 15}.items():
        pairs = [
            (text, [(start, end, names[label]) for start, end, label in mentions if label in names])
            for text, mentions, *_ in read(split)[:size]
        ]
        if split == "train":
            pairs.append(
                ("😀 库尔勒香梨\n产自𠮷县", [(2, 7, "GOODS"), (2, 5, "LOC"), (10, 12, "LOC")])
            )
        rows = [json.dumps({"text": t, "label": s}, ensure_ascii=False) + "\n" for t, s in pairs]
        Path("assets", "goods", f"{split}.jsonl").write_text("".join(rows), "utf-8")
    run_project("convert", corpus="goods")
    return "goods"


def make_pretrained():
    paths = {"pretrained": write_encoder()}
    return from_config("default", model={"encoder.dilations": [1, 2]}, paths=paths)


def make_with_ids():
    make_pretrained().to_disk("without_ids")
    names = ["库尔勒香梨,PRODUCT,P1,", "鸭梨,PRODUCT,P2,青禾梨", "广西,LOC,L1,"]
    Path("ids.csv").write_text("\n".join(["name,label,id,aliases", *names]), "utf-8")
    run("add-words", "without_ids", "ids.csv", "-o", "with_ids")
    return spacy.load("with_ids")


def make_from_base():
    """It learns GOODS, drops PRODUCT and keeps ORG."""
    make_pretrained().to_disk("base")
    overrides = "training.max_steps=100 training.optimizer.learn_rate.rate=0.02"
    run_project("train", corpus=write_corpus(), base="base", drop="PRODUCT", overrides=overrides)
    return spacy.load("training/goods/default/model-best")


def make_nested():
    """Its words have ids, and a product's last character is a mention too."""
    for record in [*read("train"), *read("dev")]:
        products = [m for m in record.mentions if m.label == "PRODUCT"]
        record.mentions.extend(m._replace(start=m.end - 1) for m in products)
    paths = {"pretrained": write_encoder()}
    nlp = from_config("nested", model={"encoder.dilations": [1, 2]}, paths=paths, n_steps=300)
    read.cache_clear()
    nlp.get_pipe(NER).add_words(["库尔勒", "库尔勒香梨"], kb_ids=["L1", "P1"])
    return nlp


def get_tok2vec_settings():
    sizes = {"width": 12, "char_width": 8, "bigram_width": 4, "word_width": 4, "dilations": [1, 2]}
    name = "spacy-cn-lattice.SoftLexiconTok2Vec.v2"
    return {"@architectures": name, "pretrained": write_encoder(), "n_rows": 100, **sizes}


def make_pretrained_tok2vec():
    return make_tok2vec(**get_tok2vec_settings(), vectors=None)


def make_vote(method):
    for name in ("hmm", "crf"):
        MAKERS[name]().to_disk(f"{method}_{name}")
    run("assemble", f"{method}_hmm", f"{method}_crf", "--method", method, "-o", method)
    return spacy.load(method)


def make_mln():
    nlp = from_config("scratch")
    mln = nlp.add_pipe("cn_lattice_mln", config={"spans_keys": ["candidates"]})
    names = [
        "鸭梨,PRODUCT,1.000,seed,,aliases=青禾梨,class=梨,origin=河北",
        "雪花梨,PRODUCT,1.000,seed,,class=梨,origin=河北赵县",
        "云岭溪,LOC,1.000,seed,",
    ]
    Path("names.csv").write_text("\n".join(names), "utf-8")
    Path("lake.rules").write_text('lake: 4.5  last_char(a, "湖") => label(a, "LOC")\n', "utf-8")
    mln.add_names("names.csv")
    mln.add_rules("lake.rules")
    examples = make_examples(nlp, "train")[:40] + [make_example(nlp, "新疆", [(0, 2, "LOC")])] * 5
    mln.count_labels(example.reference for example in examples)
    mln.set_weights({"listed": 5.0, "alias": 4.0, "majority": 4.0, "bias": -0.7, "list": 0.0})
    return nlp


PLAIN = "scratch bilstm bilstm_crf exsoftword lattice_lstm_cnn softlexicon_lstm softword"
PLAIN += " softlexicon_transformer stack_lstm word_char_lstm bert_crf bert_softlexicon"
VECTORS = {"vectors": "words.vec", "char_vectors": "chars.vec"}
MAKERS = {
    **{name: partial(from_config, name) for name in PLAIN.split()},
    "scratch_vectors": partial(from_config, "scratch", paths={"vectors": "words.vec"}),
    "lattice_lstm": partial(from_config, "lattice_lstm", paths=VECTORS),
    "fitted": make_pretrained,
    "charner": partial(from_config, "charner", n_steps=300),
    "crf": partial(from_config, "crf", model={"l1": 0.5, "n_iterations": 30}, n_steps=0),
    "hmm": partial(from_config, "hmm", n_steps=0),
    "sentence_autoencoder": partial(
        from_config,
        "sentence_autoencoder",
        model={
            "features.sentence": ours("SentenceAutoencoder", width=4, layers=[4, 3], n_steps=50)
        },
    ),
    # What no config has.
    "lstm_cnn": partial(
        from_config,
        "lattice_lstm_cnn",
        model={"encoder.first": ours("LSTM", width=12, input_width=12)},
    ),
    "cased_mean_softmax": partial(
        from_config,
        "scratch",
        model={
            "features.chars.keep_case": True,
            "features.words.pooling": "mean",
            "features.words.n_spare_rows": 10,
            "head": ours("SoftmaxHead"),
        },
        paths=VECTORS,
    ),
    "whitespace_words": partial(
        from_config, "word_char_lstm", model={"head": ours("SoftmaxHead")}, segmenter="whitespace"
    ),
    "tok2vec": make_tok2vec,
    "vote_majority": partial(make_vote, "majority"),
    "vote_weighted": partial(make_vote, "weighted"),
    "mln": make_mln,
    "pretrained": make_pretrained,
    "with_ids": make_with_ids,
    "from_base": make_from_base,
    "nested": make_nested,
    "pretrained_tok2vec": make_pretrained_tok2vec,
}


def run(*arguments):
    subprocess.run([sys.executable, "-m", "spacy_cn_lattice", *arguments], check=True)


def run_project(name, **variables):
    flags = [part for key, value in variables.items() for part in (f"--vars.{key}", value)]
    subprocess.run([sys.executable, "-m", "spacy", "project", "run", name, ".", *flags], check=True)


def describe(nlp, text):
    def rows(spans, scores):
        return [
            [span.start_char, span.end_char, span.label_, score and round(float(score), 5)]
            for span, score in zip(spans, scores, strict=True)
        ]

    doc = nlp(text)
    scores = [None if "ner" in nlp.pipe_names else ent._.score for ent in doc.ents]
    row = {"text": text, "ents": rows(doc.ents, scores)}
    if any(ent.kb_id_ for ent in doc.ents):
        row["kb_ids"] = [ent.kb_id_ for ent in doc.ents]
    if text != LONG:
        row["spans"] = {key: rows(group, group.attrs["scores"]) for key, group in doc.spans.items()}
        if NER in nlp.pipe_names and nlp.get_pipe(NER).has_lexicon:
            row["words"] = [word for _, _, word in nlp.get_pipe(NER).match_words(text)]
    return row


def store(name, folder):
    fix_random_seed(0)
    MAKERS[name]().to_disk(scratch := Path("stored", name))
    srsly.write_json(scratch / "vocab" / "strings.json", [])
    nlp = spacy.load(scratch)
    rows = [describe(nlp, text) for text in [*TEXTS, LONG]]
    n_entities = sum(len(row["ents"]) for row in rows[:-1])
    assert n_entities, f"{name} finds nothing"
    shutil.copytree(scratch, folder / name)
    lines = [json.dumps(row, ensure_ascii=False) + "\n" for row in rows]
    (folder / f"{name}.jsonl").write_text("".join(lines), "utf-8")
    print(f"{name}: {n_entities} entities", flush=True)


def store_project(folder):
    """What `init` wrote, a corpus before and after conversion, and an encoder with its vectors."""
    encoder, corpus = write_encoder(), write_corpus()
    nlp, model = spacy.blank("zh"), {**get_tok2vec_settings(), "lexicon": []}
    nlp.add_pipe("tok2vec", config={"model": model})
    nlp.initialize()
    vectors = nlp(TEXTS[1]).tensor.astype(float).round(4).tolist()
    encoded = Path(encoder).with_suffix(".json")
    row = {"model": model, "text": TEXTS[1], "vectors": vectors}
    encoded.write_text(json.dumps(row, ensure_ascii=False) + "\n", "utf-8")
    configs = [f"configs/{name}.cfg" for name in ("default", "accurate", "nested", "scratch")]
    for path in ["project.yml", *configs, encoder, encoded, *Path().glob(f"*/{corpus}/*.*")]:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / path)


def list_parameters(function):
    parameters = inspect.signature(function).parameters.values()
    return " ".join(p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))


def store_shown(path):
    """The names that the release's docs showed, with their parameters, and its commands' flags."""
    clone = Path(spacy_cn_lattice.__file__).parent.parent
    docs = "".join(page.read_text("utf-8") for page in clone.glob("docs/*.md"))
    names = set(re.findall(r"spacy_cn_lattice(?:\.\w+)+", docs))
    for module, imported in re.findall(r"^from (spacy_cn_lattice\S*) import (.*)", docs, re.M):
        names |= {f"{module}.{name}" for name in imported.split(", ")}
    found = {name: pkgutil.resolve_name(name) for name in sorted(names)}
    shown = {
        "names": {k: list_parameters(v) if inspect.isfunction(v) else "" for k, v in found.items()},
        "registered": {
            f"{group.partition('_')[2]} {entry.name}": list_parameters(entry.load())
            for group in sorted(entry_points().groups)
            for entry in entry_points(group=group)
            if entry.name.startswith("spacy-cn-lattice.")
        },
        "flags": {
            name: " ".join(flag for p in command.params for flag in p.opts if flag[0] == "-")
            for name, command in typer.main.get_command(app).commands.items()
        },
        "components": {},
    }
    for name in (NER, "cn_lattice_vote", "cn_lattice_mln"):
        nlp = spacy.blank("zh")
        config = {"spans_keys": ["a"]} if name.endswith("vote") else {}
        methods = inspect.getmembers(nlp.add_pipe(name, config=config), inspect.ismethod)
        defaults = nlp.get_factory_meta(name).default_config
        shown["components"][name] = {
            "config": config,
            "settings": {k: v for k, v in defaults.items() if not isinstance(v, dict)},
            "methods": {k: list_parameters(v) for k, v in methods if f"`{k}(" in docs},
        }
    path.write_text(json.dumps(shown, indent=1) + "\n", "utf-8")


def main(release, *names):
    folder = Path(__file__).resolve().parent / release
    project = folder.parent.parent / "projects" / release
    with TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        run("init", ".")
        write_resources()
        Path("stored").mkdir()
        fix_random_seed(0)
        if not project.exists():
            store_project(project)
        for name in names or MAKERS:
            if not (folder / name).exists():
                store(name, folder)
        if not (folder / "shown.json").exists():
            store_shown(folder / "shown.json")


if __name__ == "__main__":
    main(*sys.argv[1:])
