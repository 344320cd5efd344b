"""Each relative link in the manual leads to a file, and each anchor to a heading."""

import re
import unittest
from collections import Counter
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from follow import CHECKOUT
from markdown_it import MarkdownIt

PAGES = [page for pattern in ("*.md", "docs/**/*.md", "skills/**/*.md") for page in sorted(CHECKOUT.glob(pattern))]


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors_of(page):
    """As GitHub makes them."""
    tokens, seen = tokens_of(page), Counter()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children if child.type in ("text", "code_inline"))
            anchor = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def links_of(page):
    children = (child for token in tokens_of(page) for child in token.children or [])
    return [link for child in children if (link := child.attrGet("href") or child.attrGet("src"))]


def resolves(page, link):
    url = urlsplit(link)
    if url.scheme:
        return True
    target = (page.parent / unquote(url.path)).resolve() if url.path else page
    return target.exists() and (
        not url.fragment or (target.suffix == ".md" and unquote(url.fragment) in anchors_of(target))
    )


class Links(unittest.TestCase):
    def test_every_link_resolves(self):
        links = [(page, link) for page in PAGES for link in links_of(page)]
        self.assertGreater(len(links), len(PAGES))
        broken = [f"{page.relative_to(CHECKOUT)}: {link}" for page, link in links if not resolves(page, link)]
        self.assertFalse(broken, "\n" + "\n".join(broken))
