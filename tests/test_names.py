import ast
from collections import Counter


def test_no_two_classes_share_a_name(repo):
    trees = [ast.parse(p.read_text("utf-8")) for p in (repo / "spacy_cn_lattice").rglob("*.py")]
    names = Counter(n.name for tree in trees for n in tree.body if isinstance(n, ast.ClassDef))
    assert "Recognizer" in names
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []
