"""`cn-lattice project`: the steps that project.yml calls. Each runs in the project's folder."""

from . import bootstrap, steps, teachers  # noqa: F401
