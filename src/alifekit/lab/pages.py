"""The parts of a report: one page that needs no other file."""

import base64
import html
import io
from typing import Any

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; color: #1c2321; max-width: 72rem; margin: 2rem auto;
  padding: 0 1rem }}
h1 {{ font-size: 1.5rem; margin-bottom: 0 }} h2 {{ font-size: 1.1rem; margin-top: 2rem }}
img {{ height: 17.5rem; max-width: 100%; object-fit: contain; margin: .5rem 0 }}
img[alt^=sweep], img[alt^=measures] {{ height: auto }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; display: block;
  overflow-x: auto }}
th, td {{ padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #dde3e0 }}
th:first-child, td:first-child {{ text-align: left }} .different {{ background: #e3f2ea }}
p, dl {{ max-width: 52rem }} .answer {{ font-size: 1.1rem }} dt {{ font-weight: 600 }}
dl {{ display: grid; grid-template-columns: auto 1fr; gap: .1rem 1rem }} dd {{ margin: 0 }}
</style>
<h1>{title}</h1>
{body}
</html>
"""


def page(title: str, body: str) -> str:
    """A whole page. The body is HTML, and the title is plain text."""
    return _PAGE.format(title=html.escape(title), body=body)


def png(figure: Any) -> bytes:
    """A Matplotlib figure as the contents of a file."""
    figure.savefig(picture := io.BytesIO(), format="png", dpi=110)
    return picture.getvalue()


def image(name: str, picture: bytes) -> str:
    """A plot that is part of the page."""
    return (
        f'<img alt="{name} plot" src="data:image/png;base64,{base64.b64encode(picture).decode()}">'
    )


def definitions(meanings: dict[str, str], lacking: str = "") -> str:
    """A list of terms. One without a text is said to have no `lacking`."""
    texts = {name: meaning or f"(it has no {lacking})" for name, meaning in meanings.items()}
    items = (f"<dt>{html.escape(k)}</dt><dd>{html.escape(x)}</dd>" for k, x in texts.items())
    return f"<dl>{''.join(items)}</dl>"


def table(rows: list[list[str]], marked: list[bool] | None = None) -> str:
    """A table whose first row is its header. The rows that are `marked` are shaded."""
    lines = []
    for index, row in enumerate(rows):
        tag, mark = (
            "td" if index else "th",
            ' class="different"' if marked and marked[index] else "",
        )
        cells = "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
        lines.append(f"<tr{mark}>{cells}</tr>")
    return "<table>\n" + "\n".join(lines) + "\n</table>"
