"""Write configs/*.cfg from the template and the table beside this file."""

from pathlib import Path
from typing import Any

import jinja2
import srsly

FOLDER = Path(__file__).resolve().parent


def render_configs() -> dict[str, str]:
    """Return each config's text, by its file's name."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER), trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    template = environment.get_template("config.cfg.jinja")
    table: Any = srsly.read_yaml(FOLDER / "configs.yml")
    configs = table["configs"]
    return {
        f"{name}.cfg": template.render(values, default_features=configs["scratch"]["features"])
        for name, values in configs.items()
    }


if __name__ == "__main__":
    for name, text in render_configs().items():
        (FOLDER.parent / name).write_text(text, "utf-8", newline="\n")
