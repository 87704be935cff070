"""Reading entities and scores off any pipeline."""

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_cn_lattice.bulk.tagger import ChunkTagger, _cut


def offsets(ents):
    return [(ent["start"], ent["end"]) for ent in ents]


def test_line_past_max_length_is_cut_between_sentences(ruler):
    nlp = spacy.load(ruler)
    nlp.max_length = 12
    [ents] = ChunkTagger(nlp).find_ents(["他在南京市。" * 3 + "走，过长江大桥"])
    assert offsets(ents) == [(2, 5), (8, 11), (14, 17), (21, 25)]
    assert ents[-1]["text"] == "长江大桥"


@given(st.text("字，。 \n", max_size=40), st.integers(1, 12))
def test_pieces_cover_the_text(text, max_length):
    pieces = list(_cut(text, max_length))
    assert "".join(piece for _, piece in pieces) == text
    assert all(0 < len(p) <= max_length and text.startswith(p, start) for start, p in pieces)
    assert len(pieces) <= 1 or len(text) > max_length


@pytest.mark.parametrize("annotate_ents", [False, True])
def test_span_group_is_read_unless_ents_are_written(annotate_ents):
    nlp = spacy.blank("zh")
    ruler = nlp.add_pipe("span_ruler", config={"annotate_ents": annotate_ents})
    ruler.add_patterns([{"label": "X", "pattern": word} for word in ("南京市", "市长")])
    [ents] = ChunkTagger(nlp).find_ents(["南京市长"])
    assert offsets(ents) == ([(0, 3)] if annotate_ents else [(0, 3), (2, 4)])
    assert ents[0]["score"] is None


def test_vocabulary_does_not_grow_with_the_corpus():
    nlp = spacy.blank("en")
    tagger = ChunkTagger(nlp)
    sizes = set()
    for start in range(0, 3000, 1000):
        tagger.find_ents([f"word{i}" for i in range(start, start + 1000)])
        sizes.add((len(list(nlp.vocab)), len(nlp.vocab.strings)))
    assert len(sizes) == 1
