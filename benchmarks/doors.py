"""Each feature through each door: Python, `cn-lattice` and the project. See README.md."""

import os
import random
import shlex
import sys
from collections import Counter
from functools import partial
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Annotated, Any
from unittest.mock import patch

import spacy
import typer
from common import (
    COMMAND,
    ROOT,
    count_names,
    get_path,
    get_texts,
    make_app,
    read_splits,
    run_command,
    show,
    show_header,
    time_jobs,
)
from speed import ONE_THREAD, Cost, measure_command, write_lines

import spacy_cn_lattice as cn
from spacy_cn_lattice.training.threads import count_threads
from spacy_cn_lattice.types import Mention, Record

NAMES_PER_MSRA = 100_000
PYTHON, CLI, PROJECT = "Python", "`cn-lattice`", "Project"
PRELUDE = """import spacy_cn_lattice as cn
nlp = cn.load()
ner, texts = nlp.get_pipe("cn_lattice_ner"), open("texts.txt", encoding="utf-8")
"""
BRIEF = "--vars.overrides training.max_steps=20"
# A job may need what an earlier one of its door has made.
JOBS = {
    ("Tag", PYTHON): "for doc in nlp.pipe(texts): pass",
    ("Tag with no Docs", PYTHON): "for found in ner.find_mentions(texts): pass",
    ("Tag", CLI): "tag general texts.txt -o out.jsonl --force",
    ("Tag a table", CLI): "tag general texts.csv -o out.csv --force",
    ("Tag to a workbook", CLI): "tag general texts.csv -o out.xlsx --force",
    ("List entities of one text", PYTHON): (
        "text = texts.read(); cn.list_entities(text, next(ner.find_mentions([text])))"
    ),
    ("List entities", CLI): "tag general texts.txt --to entities -o entities.jsonl --force",
    ("Mask one text", CLI): "tag general texts.txt --whole --to masked -o masked.txt --force",
    ("Add words", PYTHON): (
        "ner.add_words([e.word for e in cn.read_word_list('names.tsv').entries], 'PER')"
    ),
    ("Add words", CLI): "add-words general names.tsv -o {scratch}/model",
    ("Convert", PYTHON): "cn.write_corpus(cn.read_corpus('gold.bmes'), '{scratch}/gold.spacy')",
    ("Convert", CLI): "convert gold.bmes {scratch}/gold.spacy",
    ("Convert", PROJECT): "convert",
    ("Statistics, with the page", CLI): "stats gold.bmes --html stats.html",
    ("Train 20 steps", PYTHON): "cn.train('gold.bmes', overrides={{'training.max_steps': 20}})",
    ("Train 20 steps", PROJECT): f"train {BRIEF}",
    ("Evaluate, with the page", PYTHON): "cn.evaluate(nlp, 'gold.bmes').to_html('out.html')",
    ("Evaluate, with the page", CLI): "evaluate general gold.bmes --html out.html --json run.json",
    ("Evaluate, with the page", PROJECT): "evaluate",
    ("Compare, with the page", CLI): "compare run.json --html runs.html",
    ("Package", PYTHON): "cn.package(nlp, '{scratch}', name='mine')",
    ("Package", PROJECT): "package",
    ("Suggest", PYTHON): "cn.suggest(nlp, 'texts.txt')",
    ("Suggest", CLI): "suggest general texts.txt -o {scratch}/batch.jsonl",
    ("Expand", PYTHON): "cn.expand('texts.txt', {{'LOC': {seeds}}})",
    ("Expand, with details", CLI): "expand texts.txt --seeds LOC={listed} --details",
    ("Annotate", CLI): "annotate texts.txt {scratch}/weak.spacy --words names.tsv",
    ("Bootstrap, with 20 steps", PROJECT): (
        f"bootstrap --vars.run weak --vars.seeds LOC={{listed}} {BRIEF}"
    ),
}
app = make_app(__doc__)


def repeat_msra(size: float) -> list[Record]:
    """Later copies number their sentences, or some features would skip them as known."""
    records = read_splits("msra").train
    if not size:
        return [next(r for r in records if sum(m.label == "LOC" for m in r.mentions) > 2)]

    def number(record: Record, mark: str) -> Record:
        n = len(mark)
        moved = [Mention(m.start + n, m.end + n, m.label) for m in record.mentions]
        return Record(mark + record.text, moved, [])

    copies = (number(r, f"{copy}、" if copy else "") for copy in count() for r in records)
    return list(islice(copies, round(size * len(records))))


def write_inputs(size: float) -> Path:
    """Return a project's folder, which also holds the other doors' files."""
    if (folder := get_path("doors", size)).exists():
        return folder
    run_command("init", scratch := folder.with_name(f"{folder.name}_partial"))
    records = repeat_msra(size)
    texts, counts = get_texts(records), count_names(records)
    write_lines(texts, scratch / "texts.txt")
    quoted = (text.replace('"', '""') for text in texts)
    write_lines(["id,text", *(f'{i},"{t}"' for i, t in enumerate(quoted))], scratch / "texts.csv")
    (scratch / "assets" / "mine").mkdir()
    for path in ("gold.bmes", "assets/mine/train.bmes"):
        cn.write_corpus(records, scratch / path)
    places = Counter({name: n for (name, label), n in counts.items() if label == "LOC"})
    write_lines([name for name, _ in places.most_common(3)], scratch / "seeds.txt")
    names, draw = dict(counts.keys()), random.Random(0)
    chars, n_names = "".join(names), max(10, round(size * NAMES_PER_MSRA))
    while len(names) < n_names:
        names["".join(draw.choices(chars, k=draw.randint(3, 8)))] = "PER"
    write_lines(map("\t".join, islice(names.items(), n_names)), scratch / "names.tsv")
    return scratch.rename(folder)


def run_job(door: str, job: str, folder: Path) -> Cost:
    seeds = (folder / "seeds.txt").read_text("utf-8").split()
    with TemporaryDirectory() as scratch, TemporaryFile() as log:
        job = job.format(scratch=Path(scratch).as_posix(), seeds=seeds, listed=",".join(seeds))
        if door == PYTHON:
            prelude = PRELUDE if "nlp" in job or "ner." in job else PRELUDE.splitlines(True)[0]
            program = [sys.executable, "-c", prelude + job]
        elif door == CLI:
            program = [*COMMAND, *shlex.split(job)]
        else:
            step, *options = shlex.split(job)
            program = [sys.executable, "-m", "spacy", "project", "run", step, ".", "--force"]
            program += ["--vars.corpus", "mine", *options]
        try:
            return measure_command(
                program=program, cwd=folder, env=os.environ | ONE_THREAD, stderr=log
            )
        except SystemExit:
            log.seek(0)
            sys.stderr.buffer.write(log.read()[-1000:])
            raise


@app.command()
def features(
    sizes: Annotated[str, typer.Option(help="In copies of MSRA; 0 is one line.")] = "0,10",
    only: Annotated[str, typer.Option(help="The first words of features, with commas.")] = "",
) -> None:
    """The CPU seconds and the peak memory of each feature, in a process of its own."""
    folders = {size: write_inputs(size) for size in map(float, sizes.split(","))}
    titles = [f"{size:g} MSRA" if size else "One line" for size in folders]
    show_header("Feature", "Door", *(f"{title}: {x}" for title in titles for x in ("s", "MB")))
    for (feature, door), job in JOBS.items():
        if feature.startswith(tuple(only.split(","))):
            cells: list[object] = []
            for size, folder in folders.items():
                # One line leaves nothing to test a model on.
                if not size and door == PROJECT and feature.startswith("Bootstrap"):
                    cells += ["", ""]
                    continue
                _, seconds, megabytes = run_job(door, job, folder)
                cells += [f"{seconds:.1f}", megabytes]
            show(feature, door, *cells)


@app.command()
def cores(config: str = "default", sizes: str = "1400,5000,20000", n_rounds: int = 6) -> None:
    """Training steps of these many characters, with one thread and with two, by the clock."""
    with patch.dict(os.environ, OMP_NUM_THREADS="2"):
        if count_threads() < 2:
            sys.exit("This needs two cores.")
    settings = spacy.util.load_config(ROOT / "configs" / f"{config}.cfg")
    nlp: Any = spacy.util.load_model_from_config(settings, auto_fill=True)
    examples = [cn.make_example(nlp, r.text, r.mentions) for r in read_splits("resume").train]
    nlp.initialize(lambda: examples)
    optimizer, length = nlp.create_optimizer(), sum(map(len, examples)) / len(examples)

    def train(batches: list[list[Any]], n_threads: int) -> None:
        with patch.dict(os.environ, OMP_NUM_THREADS=str(n_threads)):
            for batch in batches:
                nlp.update(batch, sgd=optimizer, drop=settings["training"]["dropout"])

    show_header("Characters a step", "One thread, ms", "Two threads, ms", "Times as fast")
    for size in map(int, sizes.split(",")):
        draw, n_steps = random.Random(0), max(1, 12_000 // size)
        batches = [draw.sample(examples, round(size / length)) for _ in range(n_steps)]
        best = time_jobs({n: partial(train, batches, n) for n in (1, 2)}, n_rounds)
        show(size, *(1000 * seconds / n_steps for seconds in best.values()), best[1] / best[2])


if __name__ == "__main__":
    app()
