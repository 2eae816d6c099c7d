import base64
import re
from html import unescape
from xml.etree import ElementTree

import pytest

import featlift


class Report:
    """A written page, read without a browser."""

    def __init__(self, path):
        self.path, self.html = path, path.read_text(encoding="utf-8")
        self.pictures = [
            base64.b64decode(data).decode() for data in re.findall(r'base64,([^"]+)"', self.html)
        ]
        drawn = [text for svg in self.pictures for text in ElementTree.fromstring(svg).itertext()]
        self.words = " ".join([self.text_of(self.html.partition("<body>")[2]), *drawn])

    @staticmethod
    def text_of(html):
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())

    @property
    def opening(self):
        return self.text_of(self.html.partition("<body>")[2].partition("<h2>")[0])

    @property
    def titles(self):
        return [unescape(title) for title in re.findall("<h3>(.*?)</h3>", self.html)]

    def panel(self, title):
        """The HTML of the picture or the bars with that title."""
        figures = re.findall("(?s)<figure.*?</figure>", self.html)
        return next(own for own in figures if f"<h3>{title}</h3>" in unescape(own))

    def bars(self, title):
        rows = re.findall(r'(?s)class="name">(.*?)<.*?class="figure">(.*?)<', self.panel(title))
        return {unescape(name): float(figure.split()[0].replace(",", "")) for name, figure in rows}


@pytest.fixture(scope="session")
def reported(tmp_path_factory):
    def reported(model, X, y, **arguments):
        path = tmp_path_factory.mktemp("report") / "page.html"
        featlift.report(model, X, y, path, **arguments)
        return Report(path)

    return reported
