"""Saving the settings that were changed as attributes. spaCy saves only those given at load."""

from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from spacy.util import load_config
from thinc.api import Config

# Under a setting's dotted name, the value that the component was made with, and the one it has now.
Changes = Mapping[str, list[Any]]


class Configured:
    """A component whose `SETTINGS` are attributes, under the names that they have in its config.

    In a saved pipeline the changes go to config.cfg, so that it stays true, and all that is given
    at load wins. The component writes them itself, because it cannot know which pipelines have
    sourced it. Where it is saved with no config, it carries them.
    """

    SETTINGS: tuple[str, ...] = ("scorer.kept_labels",)
    _made_with: dict[str, Any]

    def _note_settings(self) -> None:
        self._made_with = self._get_settings()

    def _get_settings(self) -> dict[str, Any]:
        """A scorer or augmenter of the user's own has other settings than ours."""
        places = {name: self._locate(name) for name in self.SETTINGS}
        found = {name: getattr(*place) for name, place in places.items() if hasattr(*place)}
        # They are to be JSON, and a threshold may well have come from NumPy.
        return {name: np.asarray(value).tolist() for name, value in found.items()}

    def _locate(self, name: str) -> tuple[Any, str]:
        part, _, last = name.rpartition(".")
        return attrgetter(part)(self) if part else self, last

    def _list_changes(self) -> Changes:
        now, before = self._get_settings(), self._made_with
        return {k: [before[k], now[k]] for k in before if k in now and now[k] != before[k]}

    def _apply_changes(self, changes: Changes) -> None:
        """A setting that is not as it was before the change has been given anew, and stays."""
        own = self._get_settings()
        wanted = {k: new for k, (old, new) in changes.items() if k in own and own[k] == old}
        # Two span groups may swap their names, which must differ at every moment.
        vars(self).update({name: None for name in wanted if name.endswith("_key")})
        for name, value in wanted.items():
            setattr(*self._locate(name), value)


def write_changes(component: object, section: dict[str, Any]) -> None:
    """Bring a component's section of a config up to date."""
    changes = component._list_changes() if isinstance(component, Configured) else {}
    for name, (_, value) in changes.items():
        part, _, last = name.rpartition(".")
        if isinstance(target := section.get(part) if part else section, dict):
            target[last] = value


def undo_changes(component: object) -> None:
    """Give a component the settings of its config again."""
    if isinstance(component, Configured):
        component._apply_changes({k: v[::-1] for k, v in component._list_changes().items()})


def find_config(folder: Path) -> Config | None:
    """Return the config of the saved pipeline whose component the folder is, if there is one."""
    path = folder.parent / "config.cfg"
    config = load_config(path) if path.is_file() else Config()
    factory = config.get("components", {}).get(folder.name, {}).get("factory", "")
    return config if factory.startswith("cn_lattice_") else None
