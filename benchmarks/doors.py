"""Each feature through each door: Python, `cn-lattice` and the project. See README.md."""

import filecmp
import random
import shlex
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, cycle, islice, product
from pathlib import Path
from statistics import mean, quantiles
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Annotated, Any

import numpy as np
import psutil
import spacy
import typer
from common import (
    COMMAND,
    NER,
    ROOT,
    count_names,
    get_path,
    get_texts,
    load_script,
    make_app,
    read_splits,
    run_command,
    show,
    show_header,
    take,
    time_jobs,
)
from processes import (
    CPUS,
    Cost,
    Other,
    Worker,
    choose_texts,
    get_env,
    list_checkouts,
    measure_command,
    train_briefly,
    write_lines,
)

import spacy_cn_lattice as cn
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
    ("Tag with Markov logic", PYTHON): (
        "ner.candidates_key = 'near'\n"
        "nlp.add_pipe('cn_lattice_mln', config={{'spans_keys': ['near']}})\n"
        "for doc in nlp.pipe(texts): pass"
    ),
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
    ("Convert to shards", CLI): "convert gold.bmes {scratch}/shards",
    ("Convert", PROJECT): "convert",
    ("Statistics", CLI): "stats gold.bmes",
    ("Statistics, with the page", CLI): "stats gold.bmes --html stats.html",
    ("Train 20 steps", PYTHON): "cn.train('gold.bmes', overrides={{'training.max_steps': 20}})",
    ("Train 20 steps", PROJECT): f"train {BRIEF}",
    ("Evaluate", CLI): "evaluate general gold.bmes",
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


def run_job(door: str, job: str, folder: Path, checkout: Path = ROOT, **env: str) -> Cost:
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
                program=program, cwd=folder, env=get_env(checkout) | env, stderr=log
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
def commands(other: Other = None, size: float = 1, n_rounds: int = 3) -> None:
    """The best CPU seconds of the commands that read a corpus, beside another checkout's."""
    checkouts, folder = list_checkouts(other), write_inputs(size)
    show_header("Command", "CPU", "CPU seconds", "MB", *["Times the other", "Its MB"] * bool(other))
    for feature, cpu in product(("Convert", "Statistics", "Evaluate", "Suggest"), CPUS):
        run = partial(run_job, CLI, JOBS[feature, CLI], folder, **CPUS[cpu])
        rounds = [list(map(run, checkouts)) for _ in range(n_rounds)]
        own, *theirs = (Cost(*costs) for costs in np.min(rounds, axis=0).tolist())
        ratios = [x for c in theirs for x in (c.cpu_seconds / own.cpu_seconds, round(c.megabytes))]
        show(JOBS[feature, CLI].split()[0], cpu, own.cpu_seconds, round(own.megabytes), *ratios)


@app.command("tag")
def tag_command(
    corpus: str = "resume", n_chars: int = 15_000_000, n_process: int = 2, ray: bool = True
) -> None:
    """`cn-lattice tag` in one process, in several and on a local Ray."""
    model, texts = train_briefly(corpus), choose_texts(corpus)
    modes = ["", f"--n-process {n_process}", *[f"--ray local --n-process {n_process}"] * ray]
    worker = Worker(model, corpus)
    alone = min(worker("find_mentions") for _ in range(5)) * n_chars / sum(map(len, texts))
    show_header(
        "Run", "Characters/s", "Times find_mentions", "Start-up", "MB", "A billion, minutes"
    )
    with TemporaryDirectory() as folder:
        tiny = write_lines(texts[:1], Path(folder, "tiny.txt"))
        large = write_lines(take(cycle(texts), n_chars), Path(folder, "large.txt"))
        for i, mode in enumerate(modes):
            options = ["--quiet", "--force", "-o", f"{folder}/{i}.jsonl", *mode.split()]
            start_up, cost = (measure_command("tag", model, p, *options) for p in (tiny, large))
            billion = start_up.seconds + max(cost.seconds - start_up.seconds, 0) * 1e9 / n_chars
            speeds = round(n_chars / cost.seconds), alone / cost.seconds
            show(mode or "One process", *speeds, start_up.seconds, cost.megabytes, billion / 60)
            if not filecmp.cmp(f"{folder}/0.jsonl", f"{folder}/{i}.jsonl", shallow=False):
                sys.exit(f"The output of {mode} differs from that of one process.")


@app.command()
def scale(corpus: str = "resume", n_chars: int = 900_000, n_sentences: int = 1_000_000) -> None:
    """A long text with no punctuation, many sentences, and many added words."""
    import resource

    nlp: Any = spacy.load(train_briefly(corpus))
    texts, rng = get_texts(read_splits(corpus).train), random.Random(0)
    long = "".join(islice(cycle(filter(str.isalnum, "".join(texts))), n_chars))
    seconds = time_jobs({n: partial(nlp, long[:n]) for n in (n_chars // 10, n_chars)}, 3)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    ratio = seconds[n_chars] / seconds[n_chars // 10]
    print(f"{n_chars:,} characters: {ratio:.1f} times as long as a tenth of them, {peak:.0f} MB")

    def make_word() -> str:
        return "".join(chr(rng.randrange(0x4E00, 0x9FA6)) for _ in range(rng.randint(2, 8)))

    for done in range(1000, n_sentences + 1, 1000):
        with nlp.memory_zone():
            list(nlp.pipe(make_word() + rng.choice(texts)[:20] for _ in range(1000)))
        if done % (n_sentences // 5) < 1000:
            print(f"{done:,} sentences: {psutil.Process().memory_info().rss / 1e6:.0f} MB")
    ner = nlp.get_pipe(NER)
    for n_words in (1, 1, 100_000, 1):
        words, start = [make_word() for _ in range(n_words)], time.perf_counter()
        ner.add_words(words, label=ner.labels[0])
        print(f"Adding {n_words:,} more words: {1000 * (time.perf_counter() - start):.1f} ms")


@app.command()
def service(n_clients: int = 8, seconds: float = 20) -> None:
    """The FastAPI example of docs/deployment.md, while words are added ten times a second."""
    server, texts = load_script("tests/serving.py"), get_texts(read_splits("sample").train)

    def ask(number: int) -> list[float]:
        waits, own = [], cycle(texts[number::n_clients])
        with server.connect(port) as connection:
            while (sent := time.perf_counter()) < end:
                status, answer = server.post(connection, "/mentions", {"text": next(own)})
                assert status == 200, answer
                waits.append(1000 * (time.perf_counter() - sent))
        return waits

    with server.serve() as port, ThreadPoolExecutor(n_clients) as pool:
        end, numbers = time.perf_counter() + seconds, count()
        clients = pool.map(ask, range(n_clients))
        with server.connect(port) as connection:
            while time.perf_counter() < end:
                ids = {f"青禾{(number := next(numbers))}号院": f"Q{number}"}
                status, answer = server.post(connection, "/words", {"label": "ORG", "ids": ids})
                assert status == 204, answer
                time.sleep(0.1)
        waits = [wait for client in clients for wait in client]
    cuts = quantiles(waits, n=100)
    show_header("Characters each", "Requests/s", "Median, ms", "99th percentile, ms", "Updates")
    show(mean(map(len, texts)), round(len(waits) / seconds), cuts[49], cuts[98], next(numbers))


if __name__ == "__main__":
    app()
