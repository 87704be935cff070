"""docs/api.md has every public function, registered name and method, with their arguments."""

import inspect
import json
import re
from importlib.metadata import entry_points
from pathlib import Path

import pytest
import spacy

import spacy_cn_lattice as cn

PAGE = (Path(__file__).parent.parent / "docs" / "api.md").read_text(encoding="utf-8")
PREFIX = "spacy-cn-lattice."
REGISTERED = {
    entry.name.removeprefix(PREFIX): entry
    for group in entry_points().groups
    for entry in entry_points(group=group)
    if entry.name.startswith(PREFIX)
}
# The settings that each component cannot be made without.
COMPONENTS = {"cn_lattice_ner": {}, "cn_lattice_vote": {"spans_keys": ["a"]}, "cn_lattice_mln": {}}


def get_section(name):
    """Return the text under a name's heading, with that of any deeper headings."""
    heading = re.search(rf"^(#+) `{re.escape(name)}`$", PAGE, re.MULTILINE)
    assert heading, f"docs/api.md has no heading for {name}"
    return re.split(rf"\n#{{1,{len(heading[1])}}} ", PAGE[heading.end() :])[0]


def list_methods(component):
    """Return the public methods that this package defines, and not those that spaCy does."""
    return {
        name: method
        for name, method in inspect.getmembers(type(component), inspect.isfunction)
        if (name == "__call__" or not name.startswith("_"))
        and method.__module__.startswith("spacy_cn_lattice.")
    }


@pytest.mark.parametrize("name", sorted(set(cn.__all__) - {"__version__"}))
def test_a_function_has_its_arguments_and_defaults(name):
    signature = inspect.signature(getattr(cn, name))
    plain = inspect.Signature(
        [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    )
    assert f"`{name}{plain}".replace("'", '"') in get_section(name)


def test_the_entry_points_are_found():
    assert {"Tagger.v1", "CharTokenizer.v1", "WarmupDecay.v1"} <= REGISTERED.keys()
    factories = entry_points(group="spacy_factories")
    ours = {entry.name for entry in factories if entry.module.startswith("spacy_cn_lattice.")}
    assert ours == COMPONENTS.keys()


@pytest.mark.parametrize("name", sorted(REGISTERED))
def test_a_registered_name_has_its_arguments_and_defaults(name):
    arguments = ", ".join(
        p.name if p.default is p.empty else f"{p.name}={json.dumps(p.default)}"
        for p in inspect.signature(REGISTERED[name].load()).parameters.values()
    )
    expected = f"`{arguments}`" if arguments else "It has no arguments."
    assert expected in " ".join(get_section(name).split())


@pytest.mark.parametrize("name", COMPONENTS)
def test_a_component_has_its_settings_and_methods(name):
    nlp, section = spacy.blank("zh"), get_section(name)
    methods = list_methods(nlp.add_pipe(name, config=COMPONENTS[name]))
    for setting in nlp.get_factory_meta(name).default_config:
        assert f"| `{setting}` |" in section
    assert methods
    for method, function in methods.items():
        signature = re.search(rf"`{method}\((.*?)\) -> ", section)
        assert signature, f"docs/api.md has no signature for {name}'s {method}"
        documented = re.findall(r"(?:^|, )\**(\w+)", signature[1])
        assert documented == list(inspect.signature(function).parameters)[1:], method
