import re

import pytest

from tests.command import ROOT
from tests.manual import PAGES, TABLES, with_its_tables


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.long
def test_the_generated_tables_are_current():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in TABLES if f"<!-- {name} -->" not in manual] == []
    assert with_its_tables(manual) == manual, "Run `make schemas`."


def test_every_link_leads_somewhere_and_the_readme_names_every_page():
    broken = []
    for page in (*PAGES, ROOT / "CHANGELOG.md"):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
