"""Run each script in examples/, and write it beside itself as a page, with what it printed and drew.

A script opens with a docstring. Each `# %%` then starts a cell: comments, which are the prose, and its code.
"""

import ast
import contextlib
import io
import re
import sys
import tempfile
from pathlib import Path

from matplotlib import pyplot
from PIL import Image

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
DOTS_PER_INCH, COLOURS = 90, 128


def cells(script: Path) -> list[tuple[str, str]]:
    """The prose and the code of each."""
    opening, *rest = script.read_text(encoding="utf-8").split("# %%\n")
    found = [(f"# {ast.get_docstring(ast.parse(opening))}", "")]
    for cell in rest:
        comments = re.match(r"(#.*\n)*", cell).group()
        found.append((re.sub(r"(?m)^# ?", "", comments).strip(), cell.removeprefix(comments).strip()))
    return found


def save_picture(figure, path: Path) -> None:
    """With a palette, which makes the file a third of the size."""
    drawn = io.BytesIO()
    figure.savefig(drawn, dpi=DOTS_PER_INCH)
    Image.open(drawn).convert("RGB").quantize(COLOURS, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def render(script: Path) -> None:
    parts, names, pictures = [], {"__name__": "example"}, 0
    for prose, code in cells(script):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(code, script, "exec"), names)
        output = printed.getvalue().rstrip()
        parts += [prose, code and f"```python\n{code}\n```", output and f"```text\n{output}\n```"]
        for figure in map(pyplot.figure, pyplot.get_fignums()):
            pictures += 1
            name = f"pictures/{script.stem}_{pictures}.png"
            save_picture(figure, EXAMPLES / name)
            parts.append(f"![What the code above draws]({name})")
        pyplot.close("all")
    parts.append(f"This page is the script [{script.name}]({script.name}) with its output.")
    script.with_suffix(".md").write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    pyplot.switch_backend("agg")
    pyplot.show = lambda: None
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for script in [EXAMPLES / f"{name}.py" for name in sys.argv[1:]] or sorted(EXAMPLES.glob("*.py")):
            render(script)
