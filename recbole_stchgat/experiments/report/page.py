"""One HTML page that needs no other file, and its plots as files for a paper."""

import base64
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from pathlib import Path
from warnings import catch_warnings, filterwarnings

import matplotlib
from matplotlib.figure import Figure

from recbole_stchgat import __version__
from recbole_stchgat.experiments.report.markup import Table, as_html
from recbole_stchgat.storage.files import atomic, write_bytes

_PLOT_STYLE: dict = {  # type: ignore[type-arg]
    "text.parse_math": False,  # a name with dollar signs stays text
    "svg.hashsalt": "stchgat",  # the same figures give the same file
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "font.size": 9,
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "0.92",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
}
_CSS = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem; overflow-wrap: anywhere } h2 { font-size: 1.15rem; margin-top: 2.2rem }
.scroll { overflow-x: auto } img { max-width: 100% } p, footer { color: #555; font-size: .87rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .9rem }
th, td { padding: .2rem .65rem; text-align: right; white-space: nowrap }
.text { text-align: left; white-space: normal } .text:first-child { min-width: 11rem }
th.text { white-space: nowrap } thead td { text-align: center; font-weight: bold }
th { border-bottom: 1.5px solid #222 } tbody tr:nth-child(even) { background: #f5f5f5 }
"""


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    figure: Figure


@contextmanager
def plot_style() -> Iterator[None]:
    """Plots are both made and saved under it."""
    with matplotlib.rc_context(_PLOT_STYLE), catch_warnings():
        filterwarnings("ignore", "Glyph .* missing")  # the tables still have the name
        yield


def write_page(path: Path, title: str, parts: Iterable[Table | Plot]) -> None:
    """The plots also go to a folder beside the page, as SVG and PDF."""
    body = []
    with atomic(path.with_name(f"{path.stem}-figures")) as folder:
        folder.mkdir()
        for part in parts:
            body.append(as_html(part) if isinstance(part, Table) else _saved(part, folder))
    page = (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<link rel="icon" href="data:,">\n<title>{escape(title)}</title>\n<style>{_CSS}</style>\n'
        f"<h1>{escape(title)}</h1>\n{''.join(body)}"
        f"<footer>Made by recbole-stchgat {__version__}.</footer>\n</html>\n"
    )
    write_bytes(path, page.encode())


def _saved(plot: Plot, folder: Path) -> str:
    plot.figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    plot.figure.set_layout_engine("none")  # it has been worked out, and takes half the time
    plot.figure.savefig(folder / f"{plot.name}.pdf", metadata={"CreationDate": None})
    (folder / f"{plot.name}.svg").write_bytes(svg.getvalue())
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return f'<h2>{escape(plot.title)}</h2>\n<img alt="{escape(plot.title)}" src="{source}">\n'
