"""Reading a report that a browser shows."""

import csv
import io
import re


def row_of(page, section, name):
    named = page.locator(".name", has_text=re.compile(f"^{re.escape(name)}$"))
    row = page.locator(f"#{section} tbody tr", has=named)
    return [" ".join(text.split()) for text in row.first.locator("th, td").all_inner_texts()]


def downloaded(page):
    with page.expect_download() as download:
        page.click("a[download]")
    return list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))


def first_screen(page):
    """The text that ends within the 660 px that a phone's browser leaves for a page."""
    return page.locator("h1, #verdict p, #verdict li").evaluate_all(
        """all => all.filter(at => at.getBoundingClientRect().bottom < 660)
            .map(at => at.innerText).join(" ")"""
    )
