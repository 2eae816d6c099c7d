"""The manual's Python runs, its links lead somewhere, and it names only real options."""

import re
from pathlib import Path

import pytest
import typer

from featlift.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def python_of(page):
    """The page with all but its Python blocks blanked, so that errors give its own line numbers."""
    parts = re.split(r"(?ms)(?<=^```python\n)(.*?)(?=^```)", page.read_text(encoding="utf-8"))
    return "".join(part if place % 2 else "\n" * part.count("\n") for place, part in enumerate(parts))


def name_of(path):
    return str(path.relative_to(ROOT))


@pytest.fixture
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("scratch_folder")
@pytest.mark.parametrize("page", [page for page in PAGES if python_of(page).strip()], ids=name_of)
def test_a_page_s_python_runs(page):
    exec(compile(python_of(page), page, "exec"), {"__name__": "page"})


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_files_and_their_headings():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("examples/*.md")]:
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#\s]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((name_of(page), path, anchor))
    assert not broken


def test_commands_in_the_manual_use_real_options_and_every_option_is_in_the_manual():
    commands = typer.main.get_command(app).commands
    options = {
        name: {word for option in command.params for word in option.opts}
        for name, command in commands.items()
    }
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    for name, rest in re.findall(rf"featlift ({'|'.join(options)}) ([^`\n|#]*)", text):
        assert set(re.findall(r"--[a-z-]+", rest)) <= options[name] | {"--help"}, rest
    assert not {word for words in options.values() for word in words if word[:2] == "--" and word not in text}
