"""The README's commands run as they stand, and the manual's links and quotations hold."""

import csv
import re
import shlex
from pathlib import Path

from support import ROOT, output
from test_hosts import IP, require_namespaces

README = (ROOT / "README.md").read_text()
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
LAYERS = "base cli client graph ingest sampler server tracker trainer"


def test_the_readme_leads_from_tables_to_predictions_and_statistics(start):
    require_namespaces()
    steps = [
        code if language == "sh" else f"python -c {shlex.quote(code)}"
        for language, code in re.findall(r"(?s)```(sh|python)\n(.*?)```", README)
    ]
    steps += re.findall(r"`(khop run [^`]*)`", README)
    script = "\n".join(["trap 'kill $(jobs -p)' EXIT", f"{IP} link set lo up", *steps])
    text = output(start("unshare", "--map-root-user", "--net", "bash", "-ec", script))
    with Path("predictions.csv").open() as table:
        assert len(list(csv.DictReader(table))) == 5000
    assert "batch_size=1024" in text
    # Once from `khop stats` and once from `khop run`.
    assert len(re.findall(r"(?m)^[01]/2 +\S+ +serving", text)) == 4
    assert text.count("test loss") == 2


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_leads_somewhere():
    broken = [
        (page.name, path, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text())
        if not (target := page.parent / (path or page.name)).exists()
        or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {ROOT / path for path in re.findall(r"\]\(([^)#]*\.md)\)", README)}
    assert listed == set(PAGES) - {ROOT / "README.md"}


def test_the_page_of_errors_quotes_messages_that_exist():
    files = [file for layer in LAYERS.split() for file in (ROOT / layer).rglob("*")]
    files = [file for file in files if file.suffix in (".cc", ".h")]
    source = re.sub(r'",?\s+"', "", "".join(file.read_text() for file in files))
    quoted = re.findall(r"(?m)^\| `([^`]*)`", (ROOT / "docs" / "errors.md").read_text())
    parts = [part for message in quoted for part in message.split(" … ")]
    assert parts
    assert [part for part in parts if part not in source] == []
