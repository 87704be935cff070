"""Writing a fresh copy of the project."""

import shutil
from pathlib import Path

from ..errors import InputError

# setup.py copies the same files into the wheel.
_PATTERNS = ("project.yml", "configs/*.cfg", "assets/sample/*")


def write_project(folder: Path) -> None:
    package = Path(__file__).parent.parent
    # An editable install has no copy, and reads the checkout.
    source = package / "template" if (package / "template").is_dir() else package.parent
    names = [path.relative_to(source) for pattern in _PATTERNS for path in source.glob(pattern)]
    for name in names:
        if (folder / name).exists() and (folder / name).read_bytes() != (
            source / name
        ).read_bytes():
            raise InputError(
                f"{folder / name} exists and differs from the project's. Choose another folder, "
                "or move that file away."
            )
    for name in names:
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, folder / name)
