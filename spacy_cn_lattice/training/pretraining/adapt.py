"""Adapting a pretrained encoder to a user's own text."""

import hashlib
import random
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.special import softmax
from thinc.api import fix_random_seed
from tqdm import tqdm

from ...errors import InputError
from ...layers.pretrained.encoder import PretrainedEncoder
from ...layers.pretrained.graft import graft
from ...layers.tagger import get_lexicon
from ...textio.batches import batch_by_size
from .bert import BertReader
from .lessons import LESSON_SIZE, TextLesson, cut_line
from .student import Course, Student, read_input

# The student's own tables are built from all of the text at once, at 150 bytes a character.
MAX_CHARS = 30_000_000
# It reads about this many characters in all, in no fewer and no more passes than these.
_TOTAL, _MIN_PASSES, _MAX_PASSES = 2_000_000, 2, 10
_GROUP_SIZE = 5000


def cut_texts(texts: Iterable[str]) -> list[str]:
    """Return the distinct pieces, in a fixed random order."""
    pieces: dict[str, None] = {}
    n_chars = 0
    for piece in (piece for text in texts for piece in cut_line(text)):
        if piece and piece not in pieces:
            pieces[piece], n_chars = None, n_chars + len(piece)
        if n_chars > MAX_CHARS:
            raise InputError(
                f"The raw text has over {MAX_CHARS:,} characters, which is the limit. Give a "
                "random part of it."
            )
    return random.Random(0).sample(list(pieces), len(pieces))


def adapt(
    encoder: PretrainedEncoder,
    pieces: Sequence[str],
    bert: BertReader,
    cache: Path,
    *,
    seed: int = 0,
) -> PretrainedEncoder:
    """Teach it BERT's states, and its own tags so that it keeps them. A rerun reuses the cache."""
    fix_random_seed(seed)
    start = hashlib.sha256(b"".join(head.tobytes() for head in encoder.heads.values())).hexdigest()
    lessons = {
        cache / f"{hashlib.sha256(repr([start, texts]).encode()).hexdigest()[:20]}.npz": texts
        for texts in batch_by_size(pieces, len, LESSON_SIZE)
    }
    missing = {path: texts for path, texts in lessons.items() if not path.exists()}
    n_chars, n_new = sum(map(len, pieces)), sum(len(t) for part in missing.values() for t in part)
    n_passes = int(np.clip(_TOTAL // n_chars, _MIN_PASSES, _MAX_PASSES))
    with tqdm(total=n_new, desc="BERT", unit="char", unit_scale=True) as progress:
        for path, texts in missing.items():
            parts = []
            for group in batch_by_size(texts := sorted(texts, key=len), len, _GROUP_SIZE):
                parts.append(_make_lesson(encoder, bert, group))
                progress.update(len(parts[-1].states))
            _, states, tags = zip(*parts, strict=True)
            TextLesson(texts, np.concatenate(states), np.concatenate(tags)).write(path)
    course = Course(n_passes, rate=0.0005, table_rate=0.05, batch_size=3000, tag_weight=1.0)
    # The student goes on from the encoder, with rows of its own for what the pieces hold.
    chars = encoder.shape.build().initialize(X=read_input(get_lexicon(encoder.chars), pieces))
    graft(chars, encoder.chars)
    student = Student(encoder.shape, chars, encoder.heads, course)
    student.study(list(lessons))
    return student.graduate()


def _make_lesson(encoder: PretrainedEncoder, bert: BertReader, texts: list[str]) -> TextLesson:
    heads, states = {name: a.astype(np.float32) for name, a in encoder.heads.items()}, bert(texts)
    if states.shape[1] != len(heads["mean"]):
        raise InputError(
            f"This BERT is {states.shape[1]} wide, so it is not the encoder's teacher."
        )
    X = encoder.chars.predict(read_input(get_lexicon(encoder.chars), texts))
    tags = softmax(X @ heads["tags_W"] + heads["tags_b"], axis=1)
    return TextLesson.quantize(
        texts, (states - heads["mean"]) / heads["std"] @ heads["basis"], tags
    )
