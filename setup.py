"""Metadata is in setup.cfg. This puts the spaCy project in the wheel, for `cn-lattice init`."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

PROJECT_FILES = ("project.yml", "configs/*.cfg", "assets/sample/*")


class BuildWithProject(build_py):
    def run(self) -> None:
        super().run()
        target = Path(self.build_lib, "spacy_cn_lattice", "template")
        for pattern in PROJECT_FILES:
            for path in Path().glob(pattern):
                self.mkpath(str(target / path.parent))
                self.copy_file(str(path), str(target / path))


setup(cmdclass={"build_py": BuildWithProject})
