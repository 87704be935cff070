"""Fine-tune a student on a project's corpus, and print F1 on its dev set.

python pretraining/trial.py STUDENT corpus/weibo [--n-sentences 500] [--no-frozen] [--no-own]

The model is the student's tables and encoder under a new CRF. With --frozen its big tables stay as
they are, and with --own the default config's features, which learn from nothing, stand beside them.
"""

import random
import time
from itertools import count, islice
from pathlib import Path

import numpy as np
import spacy
import srsly
import typer
from student import build_student, step_rows
from thinc.api import Adam, Model, fix_random_seed

from spacy_cn_lattice import make_example
from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.evaluation import evaluate
from spacy_cn_lattice.layers.ops import set_weights
from spacy_cn_lattice.textio.batches import batch_by_size
from spacy_cn_lattice.training.schedule import warm_up_and_decay


def graft(chars: Model, student: Model) -> None:
    """Put the student's features first and its encoder last. The others start nearly silent."""
    chars.layers[:] = [*student.layers[:-1], *chars.layers[:-1], student.layers[-1]]
    set_weights(chars, "W", np.vstack([student.get_param("W"), 0.3 * chars.get_param("W")]))
    set_weights(chars, "b", student.get_param("b"))


def main(
    student: Path,
    corpus: Path,
    n_sentences: int | None = None,
    n_steps: int = 300,
    rate: float = 0.008,
    encoder_rate: float = 0.001,
    dropout: float = 0.15,
    noise: float = 0.2,
    frozen: bool = True,
    own: bool = True,
    seed: int = 0,
) -> None:
    fix_random_seed(seed)
    saved = srsly.read_msgpack(student)
    pretrained = build_student(saved["width"]).from_bytes(saved["student"])
    features = {} if own else dict.fromkeys(["chars", "bigrams", "profiles", "words"])
    model = {"features": features, "encoder": {"width": saved["width"]}}
    tokenizer = {"@tokenizers": "spacy-cn-lattice.CharTokenizer.v1"}
    nlp = spacy.blank("zh", config={"nlp": {"tokenizer": tokenizer}})
    ner = nlp.add_pipe("cn_lattice_ner", config={"model": model})
    ner.augmenter.adversarial_noise = noise
    records = list(read_corpus(corpus / "train.spacy"))
    records = random.sample(records, n_sentences or len(records))
    examples = [make_example(nlp, r.text, r.mentions, unknown=r.unknown) for r in records]
    nlp.initialize(lambda: examples)
    chars, tables = ner.model.get_ref("chars"), pretrained.layers[:-1]
    graft(chars, pretrained)

    slow = {chars, *pretrained.layers[-1].walk()}
    squares = [np.ones(len(table.get_param("E"))) for table in tables]
    rates = warm_up_and_decay(rate=rate, warmup_steps=20, total_steps=n_steps)
    optimizer, started = Adam(rates, L2=0.01, use_averages=False), time.process_time()
    stream = (example for _ in count() for example in random.sample(examples, len(examples)))
    for batch in islice(batch_by_size(stream, len, 900), n_steps):
        ner.update(batch, drop=dropout)
        for layer in (layer for layer in ner.model.walk() if layer not in tables):
            scale = encoder_rate / rate if layer in slow else 1.0
            for name in layer.grad_names:
                weights, gradient = layer.get_param(name), layer.get_grad(name)
                optimizer((layer.id, name), weights, gradient, lr_scale=scale)
        for table, sums in zip(tables, squares, strict=True) if not frozen else ():
            step_rows(table.get_param("E"), table.get_grad("E"), sums, 4 * optimizer.learn_rate)
        optimizer.step_schedules()
    seconds = time.process_time() - started
    f1 = evaluate(nlp, read_corpus(corpus / "dev.spacy")).metrics()["ents_f"]
    print(f"{corpus.name}: dev F1 {100 * f1:.1f}, after {seconds:.0f} s of training")


if __name__ == "__main__":
    typer.run(main)
