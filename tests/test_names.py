import ast
import re
from collections import Counter


def test_no_two_classes_share_a_name(repo):
    trees = [ast.parse(p.read_text("utf-8")) for p in (repo / "spacy_cn_lattice").rglob("*.py")]
    names = Counter(n.name for tree in trees for n in tree.body if isinstance(n, ast.ClassDef))
    assert "Recognizer" in names
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


def test_only_the_command_line_prints_or_names_a_flag(repo):
    # These are the flags of programs that the library runs, or tells its user to.
    foreign = {"--wheel", "--no-isolation", "--head"}
    package, found = repo / "spacy_cn_lattice", []
    paths = [p for p in package.rglob("*.py") if package / "cli" not in p.parents]
    for path in paths:
        source = path.read_text("utf-8")
        pattern = r"\b(?:print|s?echo)\(|\bwasabi\b|(?<![\w-])--[a-z][\w-]*"
        found += [(path.name, x) for x in re.findall(pattern, source) if x not in foreign]
    assert len(paths) > 100
    assert found == []
