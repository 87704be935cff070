"""The cache of compiled kernels, and what a terminal sees of a compile."""

import gc
import importlib
import subprocess
import sys
from errno import ENOSPC

import pytest
from numba.core import caching, event

from spacy_cn_lattice.kernels import compiled

IMPORT = "from spacy_cn_lattice.kernels.compiled import kernel, vector_helper\n"
FILES = {
    "cache_numbers": "SCALE = 10\n",
    "cache_deep": "OFFSETS = (1, 2)\n",
    "cache_helper": f"""{IMPORT}from cache_deep import OFFSETS
@vector_helper
def shift(x):
    return x + OFFSETS[1]
""",
    "cache_kernel": f"""{IMPORT}from cache_helper import shift
from cache_numbers import SCALE
@kernel
def run(x):
    return SCALE * shift(x)
""",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import the kernel afresh, and return its result and whether it came from the cache."""

    def load():
        for module in FILES:
            monkeypatch.delitem(sys.modules, module, raising=False)
        run = importlib.import_module("cache_kernel").run
        return run(3), bool(run.stats.cache_hits)

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    for module, source in FILES.items():
        (tmp_path / f"{module}.py").write_text(source)
    return load


@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize(("suffix", "size"), [("nbi", 0), ("nbi", 40), ("nbc", 0), ("nbc", 400)])
def test_a_damaged_cache_or_a_full_disk_costs_only_a_compile(
    load, tmp_path, monkeypatch, suffix, size, is_full
):
    def fail(*_):
        raise OSError(ENOSPC, "No space left on device")

    load()
    (path,) = tmp_path.glob(f"cache/*/*.{suffix}")
    path.write_bytes(path.read_bytes()[:size])
    if is_full:
        monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", fail)
    assert [load(), load()] == [(50, False), (50, not is_full)]


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("cache_numbers", "10", "100", 500),
        ("cache_helper", "x +", "x -", 10),
        ("cache_deep", "2", "4", 70),
    ],
)
def test_whatever_a_kernel_compiles_in_keys_its_cache(name, old, new, expected, tmp_path, load):
    assert [load(), load()] == [(50, False), (50, True)]
    (tmp_path / f"{name}.py").write_text(FILES[name].replace(old, new))
    assert load() == (expected, False)


def test_a_lean_kernel_is_loaded_without_the_compiler():
    program = """import sys
from spacy_cn_lattice.lexicon.trie import Trie
print((Trie.build("ab\\n").table >= 0).sum(), "numba.np.arraymath" in sys.modules)
"""
    outputs = [subprocess.check_output([sys.executable, "-c", program]) for _ in range(2)]
    assert outputs[1].split() == [b"4", b"False"]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_is_told_of_a_compile(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    outer, inner = ({"dispatcher": compiled.kernel(lambda: 0)} for _ in range(2))
    for data in (outer, inner):
        data["dispatcher"].py_func.__module__ = compiled.__name__
    monkeypatch.setitem(event._registered, "numba:compile", [compiled.CompileProgress()])
    with (
        event.trigger_event("numba:compile", data=outer),
        event.trigger_event("numba:compile", data=inner),
    ):
        assert capsys.readouterr().err.count("Compiling") == is_terminal
        assert not gc.isenabled()
    assert gc.isenabled()
    assert capsys.readouterr().err.endswith("\r") == is_terminal
