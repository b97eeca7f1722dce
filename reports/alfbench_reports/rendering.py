"""The templates, each with the escaping that its format needs."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from alfbench_reports.escaping import latex, latex_number, markdown
from alfbench_reports.tables.pages import name_lines, pages

_HTML = Environment(
    loader=PackageLoader("alfbench_reports"),
    undefined=StrictUndefined,
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_HTML.filters.update(latex=latex, latex_number=latex_number, name_lines=name_lines, pages=pages)
_ENVIRONMENTS = {
    "html": _HTML,
    "md": _HTML.overlay(autoescape=False, finalize=markdown),
    "tex": _HTML.overlay(
        autoescape=False,
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
    ),
}


def render(template: str, **content: Any) -> bytes:
    environment = _ENVIRONMENTS[template.rpartition(".")[2]]
    return environment.get_template(template).render(content).encode("utf-8", "replace")
