"""What a pipeline's meta says that it needs."""

import re
from collections.abc import Iterable
from typing import Any

from ..about import __version__

# As in setup.cfg. spaCy would ask for the very release that saved the pipeline, or a later patch.
SPACY_VERSIONS = ">=3.8.7,<4"
_PLUGIN = re.compile("spacy.cn.lattice")


def state_requirements(meta: dict[str, Any], needed: Iterable[str] = ()) -> dict[str, Any]:
    """Add to the meta. Left to itself, `spacy package` would pin the plugin's minor version."""
    listed = dict.fromkeys([*meta.get("requirements", []), *sorted(needed)])
    others = [item for item in listed if not _PLUGIN.match(item)]
    meta["requirements"] = [*others, f"spacy-cn-lattice>={__version__}"]
    meta["spacy_version"] = SPACY_VERSIONS
    return meta
