"""Train an encoder from nothing on the teacher's lessons.

python pretraining/student.py CACHE small|large OUTPUT [--n-passes N]
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import typer
from thinc.api import fix_random_seed

from spacy_cn_lattice.layers.ops import draw_weights
from spacy_cn_lattice.layers.pretrained.encoder import Shape, write_encoder
from spacy_cn_lattice.lexicon.build import build_lexicon
from spacy_cn_lattice.lexicon.table import Lexicon
from spacy_cn_lattice.training.pretraining.lessons import TextLesson, read_lesson_texts
from spacy_cn_lattice.training.pretraining.student import Course, Student, read_input

SHAPES = {
    "small": Shape(96, 32, 48, 128, [1, 2, 4, 1, 2, 1], [2, 4]),
    "large": Shape(128, 48, 64, 256, [1, 2, 4, 1, 2, 1], [2, 4]),
}


def build_lexicon_with_vectors(vectors: str) -> Lexicon:
    """The vectors tell the student of words that the raw text lacks. They add no words."""
    plain, wider = build_lexicon(), build_lexicon(vectors=vectors)
    rows = dict(zip(wider.words.split("\n"), wider.vector_rows.tolist(), strict=True))
    return replace(
        plain,
        vector_rows=np.array([rows[word] for word in plain.words.split("\n")], np.int32),
        vectors=wider.vectors,
        vector_mean=wider.vector_mean,
        vector_basis=wider.vector_basis,
    )


def start_student(
    shape: Shape, lexicon: Lexicon, lessons: list[Path], reduction: dict, course: Course
) -> Student:
    chars = shape.build(min_counts=(2, 5, 3))
    chars.initialize(X=read_input(lexicon, [t for p in lessons for t in read_lesson_texts(p)]))
    _, states, tags = TextLesson.read(lessons[0])
    sizes = {
        "hidden": (shape.width, 2 * shape.width),
        "states": (2 * shape.width, states.shape[1]),
        "tags": (shape.width, tags.shape[1]),
    }
    heads = dict(reduction)
    for name, (n_in, n_out) in sizes.items():
        heads[f"{name}_W"] = draw_weights(n_in, n_out, scale=0.5 * n_in**-0.5)
        heads[f"{name}_b"] = np.zeros(n_out)
    heads["tags_b"] = np.log(tags.mean(axis=0) / 255 + 1e-4)
    return Student(shape, chars, heads, course)


def main(
    cache: Path, size: str, output: Path, n_passes: float = 3.0, vectors: str = "zh_core_web_md"
) -> None:
    fix_random_seed(0)
    torch.set_flush_denormal(True)
    lessons = sorted(cache.glob("lesson_*.npz"))
    course = Course(n_passes, rate=0.003, table_rate=0.1)
    # How BERT's states became the lessons', for whoever adapts the encoder.
    reduction = {**np.load(cache / "stats.npz"), **np.load(cache / "basis.npz")}
    lexicon = build_lexicon_with_vectors(vectors)
    student = start_student(SHAPES[size], lexicon, lessons, reduction, course)
    student.study(lessons)
    write_encoder(student.graduate(), output)


if __name__ == "__main__":
    typer.run(main)
