"""The Python examples of the docs run, each page in order, and their links lead somewhere."""

import re
from functools import partial
from pathlib import Path

import pytest
from spacy.util import fix_random_seed

import spacy_cn_lattice as cn

ROOT = Path(__file__).parent.parent
PAGES = {
    page: page.read_text(encoding="utf-8") for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
}


def list_headings(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize(
    "page", sorted(p for p in PAGES if "```python" in PAGES[p]), ids=lambda page: page.name
)
def test_examples_run(page, trained_path, tmp_path, monkeypatch):
    # `spacy.load` takes a folder of that name as it takes the installed wheel.
    (tmp_path / "zh_cn_lattice_sample").symlink_to(trained_path)
    (tmp_path / "assets").symlink_to(ROOT / "assets")
    (tmp_path / "names.csv").write_text("青禾研究院,ORG\n", encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    # The calls are the page's, but each training is short.
    monkeypatch.setattr(cn, "train", partial(cn.train, overrides={"training.max_steps": 40}))
    fix_random_seed(0)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL)), names)
    assert names.keys() - {"__builtins__"}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]+`", "", PAGES[page])
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_headings(target), anchor


def test_ci_runs_the_readmes_test_command(repo):
    (command,) = re.findall(r"^python3 .* -m pytest$", PAGES[ROOT / "README.md"], re.MULTILINE)
    assert command in (repo / ".ci" / "run").read_text(encoding="utf-8")
