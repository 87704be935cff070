"""Large lists and label sets cost what they should, or are refused."""

import multiprocessing
import os
import threading
import tracemalloc

import pytest
import spacy

from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.lexicon.edits import Edits
from spacy_cn_lattice.lexicon.trie import Trie


def test_adding_words_one_at_a_time_rebuilds_little(nlp, monkeypatch):
    ner, sizes, build = nlp.get_pipe("cn_lattice_ner"), [], Trie.build
    monkeypatch.setattr(
        Trie, "build", lambda words: sizes.append(words.count("\n")) or build(words)
    )
    words = [f"型号{i}款" for i in range(4000)]
    for word in words:
        ner.add_words([word], label="PRODUCT")
    assert sum(sizes) < 40 * len(words)
    assert set(words) <= {word for _, _, word in ner.match_words("".join(words))}


@pytest.mark.parametrize("int8", [False, True])
def test_long_words_that_nest_take_bounded_memory(load, int8):
    ner = load(int8=int8).get_pipe("cn_lattice_ner")
    ner.add_words(["哈" * n for n in range(1, 101)], label="PRODUCT")
    list(ner.find_mentions(["哈哈"]))
    tracemalloc.start()
    list(ner.find_mentions(["哈" * 1024]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6


def test_only_the_longest_of_many_nested_words_match(nlp):
    ner = nlp.get_pipe("cn_lattice_ner")
    ner.add_words(["呣" * n for n in range(2, 101)])
    ends = [end for start, end, word in ner.match_words("呣" * 200) if start == 0 and word[1:]]
    assert ends == list(range(93, 101))


def test_too_many_labels_are_refused():
    ner = spacy.blank("zh").add_pipe("cn_lattice_ner")
    with pytest.raises(InputError, match=r"3,000 labels.*the limit is 500"):
        ner.initialize(lambda: [], labels=list(map(str, range(3000))))
    for number in range(500):
        ner.add_label(str(number))
    with pytest.raises(InputError, match="the limit is 500"):
        ner.add_label("one more")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_can_add_words_though_a_thread_was_adding_some_at_the_fork(nlp, monkeypatch):
    ner, updated = nlp.get_pipe("cn_lattice_ner"), Edits.updated
    is_adding, is_forking = threading.Event(), threading.Event()

    def update_at_the_fork(*args):
        is_adding.set()
        is_forking.wait()
        return updated(*args)

    monkeypatch.setattr(Edits, "updated", update_at_the_fork)
    os.register_at_fork(before=is_forking.set)
    (thread := threading.Thread(target=ner.add_words, args=[["青禾院"]])).start()
    is_adding.wait()
    child = multiprocessing.get_context("fork").Process(target=ner.add_words, args=[["云岭院"]])
    child.start()
    child.join(60)
    child.kill()
    thread.join()
    assert child.exitcode == 0
