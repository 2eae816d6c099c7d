import ast
import re
from pathlib import Path

import pytest
import typer

import featlift
from featlift.cli.app import app
from featlift.cli.options import as_flag
from featlift.errors import option, spelling_options

SOURCE = Path(featlift.__file__).parent


def nodes_below_the_commands():
    for path in SOURCE.rglob("*.py"):
        if path.parent.name != "cli":
            yield from ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def test_only_the_commands_name_a_flag():
    texts = [node.value for node in nodes_below_the_commands() if isinstance(node, ast.Constant)]
    assert not [text for text in texts if isinstance(text, str) and re.search(r"(^|\s|`)--[a-z]", text)]


def test_every_setting_that_a_message_names_is_a_real_option():
    commands = typer.main.get_command(app).commands.values()
    flags = {flag for command in commands for parameter in command.params for flag in parameter.opts}
    calls = [node for node in nodes_below_the_commands() if isinstance(node, ast.Call)]
    names = {call.args[0].value for call in calls if getattr(call.func, "id", "") == "option"}
    assert "target" in names
    assert {as_flag(name, None) for name in names} <= flags


@pytest.mark.parametrize(
    ("setting", "in_python", "in_a_command"),
    [
        (("sample_weight",), "`sample_weight`", "--weights"),
        (("between_subjects", True), "between_subjects=True", "--between-subjects"),
        (("blocks", False), "blocks=False", "--no-blocks"),
        (("categorical", "a; b"), "categorical='a; b'", "--categorical 'a; b'"),
    ],
)
def test_a_setting_is_spelled_for_whoever_reads_the_message(setting, in_python, in_a_command):
    with spelling_options(as_flag):
        assert option(*setting) == in_a_command
    assert option(*setting) == in_python


def test_help_shows_the_main_options_first_and_the_rest_by_purpose(run):
    _usage, _purpose, _arguments, main, *others = run("fit", "--help").out.split("\n\n")
    assert {"--output", "--target", "--report"} <= set(main.split())
    assert len(re.findall(r"(?m)^  -", main)) <= 8
    assert any(section.startswith("Columns:") and "--drop" in section for section in others)
