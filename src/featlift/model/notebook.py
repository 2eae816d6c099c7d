"""The short view of a fitted model that a notebook shows."""

from __future__ import annotations

from html import escape

from featlift.model import words
from featlift.model.model import Model

_TERMS = 10


def notebook_view(title: str, model: Model) -> str:
    """The classes of the outer tag keep MathJax from reading $...$ in users' names."""
    terms = model.terms()
    largest = max((term.importance for term in terms), default=0) or 1
    rows = "".join(
        f'<tr><td style="text-align:left">{escape(words.printable(term.feature))}</td>'
        f"<td>{escape(term.family)}</td>"
        f'<td><meter value="{term.importance / largest:.3f}"></meter> {term.importance:.3g}</td></tr>'
        for term in terms[:_TERMS]
    )
    more = f"<p>And {len(terms) - _TERMS:,} more rows in describe().</p>" * (len(terms) > _TERMS)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><code>{escape(title)}</code></p>'
        f"<p>{escape(words.printable(words.title(model)))}</p>"
        f"<table><tr><th>feature</th><th>family</th><th>importance</th></tr>{rows}</table>{more}</div>"
    )
