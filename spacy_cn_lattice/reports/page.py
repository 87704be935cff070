"""Filling a template and writing it as one file that needs nothing else."""

import base64
import io
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..about import __version__
from ..textio.files import write_text
from .tables import percent

FONT = Path(__file__).parent / "fonts" / "DroidSansFallback.woff"


def write_page(path: Path | None, template: str, *, title: str, **context: object) -> str:
    """Return the page, and write it if there is a path."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"percent": percent, "thousands": "{:,.0f}".format}
    body = environment.get_template(template).render(title=title, **context)
    page = environment.get_template("page.html").render(
        title=title, body=body, font=_subset_font(title + body), version=__version__
    )
    if path:
        write_text(path, page)
    return page


def _subset_font(text: str) -> str:
    """Return the glyphs that `text` needs, in base64, for a reader with no Chinese font."""
    with TTFont(FONT, recalcBBoxes=False, recalcTimestamp=False) as font:
        codes = font.getBestCmap().keys() & map(ord, set(text))
        if not codes:
            return ""
        subsetter = subset.Subsetter()
        subsetter.populate(unicodes=codes)
        subsetter.subset(font)
        buffer = io.BytesIO()
        font.save(buffer)
    return base64.b64encode(buffer.getvalue()).decode("ascii")
