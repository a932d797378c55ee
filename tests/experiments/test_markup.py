import csv
import io
import re
from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from recbole_stchgat.experiments.report.markup import (
    Table,
    as_csv,
    as_html,
    as_latex,
    as_markdown,
    as_text,
)

NAMES = st.text("ab_1 =+-@<>&\"'|\\{}$%#^~*[]`,", min_size=1)


def table(name):
    return Table(name, [name, "x"], [[name, "1"]], name)


@given(NAMES)
def test_html_shows_a_name_and_gains_no_element(name):
    def parse(text):
        parser, tags, texts = HTMLParser(), [], []
        parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
        parser.feed(as_html(table(text)))
        return tags, texts

    assert parse(name)[0] == parse("plain")[0]
    assert parse(name)[1].count(name) >= 4


@given(NAMES)
def test_markdown_has_no_sign_unescaped(name):
    cell = as_markdown(table(name)).splitlines()[4].removeprefix("| ").rpartition(" | ")[0].strip()
    assert re.sub(r"\\(.)", r"\1", cell) == name.strip()
    assert not re.search(r"[|<*`\[$&]|\b_|_\b", re.sub(r"\\.", ".", cell))


@given(NAMES)
def test_latex_has_no_sign_unescaped(name):
    cell = as_latex(table(name)).splitlines()[7].removesuffix(r" & 1 \\")
    assert not re.search(r"[\\&%$#_{}^~\[*]", re.sub(r"\\text\w+\{\}|\\.|\{[\[*]\}", "", cell))


@given(NAMES)
def test_a_spreadsheet_runs_no_name(name):
    for cell, _ in csv.reader(io.StringIO(as_csv([{name: name, "x": -0.5}]))):
        assert name in (cell, cell[1:])
        assert cell[0] not in "=+-@" or cell[1:].isdigit()


def test_a_terminal_gets_no_control_codes():
    assert as_text(table("a\x1b[2J\nb")).replace("\n", "").isprintable()
