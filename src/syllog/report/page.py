"""Writing a page from a template of this folder, with all text escaped."""

import math
import os
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from syllog.atomic import atomic_path
from syllog.review import plain


def write_page(template: str, path: str | os.PathLike[str], **values: Any) -> None:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(plain=plain, number=_number, percent=_percent)
    page = environment.get_template(template).render(values, zip=zip)
    with atomic_path(path) as scratch:
        scratch.write_text(page, "utf-8", errors="replace")


def _number(value: float, sign: str = "") -> str:
    """Three significant digits, or all that stand before the point."""
    if not math.isfinite(value):
        return "n/a"
    spelling = ",.0f" if 100 <= abs(value) < 1e12 else "#.3g" if value else ".0f"
    return f"{value + 0.0:{sign}{spelling}}".removesuffix(".").replace("-", "\N{MINUS SIGN}")


def _percent(share: float) -> str:
    return f"{share:.2%}" if 5e-5 <= share < 0.01 else f"{share:.1%}"
