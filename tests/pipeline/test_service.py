"""Processes, threads, memory zones and read-only installs."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest

TEXT = "青禾脆梨产自新疆。"


def run_python(tmp_path, code, *arguments, **env):
    script = tmp_path / "script.py"
    script.write_text(code, encoding="utf-8")
    command = [sys.executable, script, *arguments]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def test_a_blank_pipeline_imports_nothing_heavy(tmp_path):
    code = """
import json, sys, spacy
before = set(sys.modules)
spacy.blank("en")
print(json.dumps(sorted({name.split(".")[0] for name in set(sys.modules) - before})))
"""
    imported = set(run_python(tmp_path, code))
    assert "spacy_cn_lattice" in imported
    assert not imported & {"numba", "jieba", "spacy_pkuseg", "scipy", "matplotlib", "ray", "opencc"}


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.slow
def test_two_processes(tmp_path, trained_path, method):
    code = f"""
import json, multiprocessing, sys, spacy
if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[2])
    nlp = spacy.load(sys.argv[1])
    nlp.resume_training()
    nlp.get_pipe("cn_lattice_ner").add_words(["青禾脆梨"], label="PRODUCT")
    texts = [{TEXT!r}, "", "库尔勒香梨很甜。"] * 4
    runs = [nlp.pipe(texts, n_process=n, batch_size=2) for n in (1, 2)]
    print(json.dumps([[(e.text, e._.score) for doc in run for e in doc.ents] for run in runs]))
"""
    one, two = run_python(tmp_path, code, trained_path, method)
    assert one
    assert two == one


def test_pickling_keeps_added_words(nlp, describe):
    nlp.get_pipe("cn_lattice_ner").add_words(["青禾脆梨"], label="ORG")
    assert describe(pickle.loads(pickle.dumps(nlp))(TEXT)) == describe(nlp(TEXT))


def test_threads_tag_while_others_add_words(nlp, texts, describe):
    ner, expected = nlp.get_pipe("cn_lattice_ner"), [describe(nlp(text)) for text in texts]
    words = [f"型号{i}款" for i in range(400)]
    with ThreadPoolExecutor(6) as pool:
        tagging = [pool.submit(lambda: [describe(nlp(text)) for text in texts]) for _ in range(3)]
        list(pool.map(lambda word: ner.add_words([word], label="PRODUCT"), words))
    assert [job.result() for job in tagging] == [expected] * 3
    assert set(words) <= {word for _, _, word in ner.match_words("".join(words))}


def test_memory_zones_free_their_strings_and_keep_the_labels(nlp, trained, describe):
    n_strings = len(nlp.vocab.strings)
    for i in range(3):
        text = TEXT + chr(0x3400 + i)
        with nlp.memory_zone():
            assert describe(nlp(text)) == describe(trained(text))
    assert len(nlp.vocab.strings) == n_strings


@pytest.mark.slow
def test_tags_where_no_cache_can_be_written(tmp_path, repo, trained_path, trained):
    # Permissions do not stop root, but a file in the place of each cache folder stops anyone.
    copy = tmp_path / "spacy_cn_lattice"
    shutil.copytree(repo / copy.name, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(copy.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    code = f"""
import json, sys, spacy, spacy_cn_lattice
doc = spacy.load(sys.argv[1])({TEXT!r})
print(json.dumps([spacy_cn_lattice.__path__[0], [ent.text for ent in doc.ents]]))
"""
    env = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": ""}
    expected = [str(copy), [ent.text for ent in trained(TEXT).ents]]
    assert run_python(tmp_path, code, trained_path, **env) == expected


def test_a_pipeline_that_has_resumed_training_pickles_and_copies(nlp, describe):
    optimizer = nlp.resume_training()
    for copy in (pickle.loads(pickle.dumps(nlp)), deepcopy(nlp)):
        assert describe(copy(TEXT)) == describe(nlp(TEXT))
    assert pickle.loads(pickle.dumps(optimizer)).learn_rate == optimizer.learn_rate


@pytest.mark.slow
def test_one_generic_cache_serves_different_processors(tmp_path):
    code = """
import json, sys, numpy as np
from numba.core import codegen
codegen.get_host_cpu_features = lambda: sys.argv[1]
from spacy_cn_lattice.kernels.matmul import matmul
X, W = np.arange(60.0).reshape(20, 3), np.arange(48.0).reshape(3, 16)
print(json.dumps(np.array_equal(matmul(X, W), X @ W)))
"""
    env = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert all(run_python(tmp_path, code, host, **env) for host in ("+avx512f", "+avx2"))
