import ast
import re
from collections import Counter

from tests.support import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()


def source_of(path):
    outside = path.startswith(("tests/", "benchmarks/"))
    return (ROOT if outside else ROOT / "src/lightloom") / path


def test_the_files_that_the_page_names_exist():
    assert [path for path in re.findall(r"`(\S+\.py)`", PAGE) if not source_of(path).exists()] == []


def test_the_names_that_the_page_gives_are_defined_where_it_says():
    places = re.findall(r"((?:`[\w.]+`(?:,| and)?\s)+)in\s`(\S+\.py)`", PAGE)
    missing = [
        (name, path)
        for names, path in places
        for name in re.findall(r"\w+", "".join(re.findall(r"`[\w.]+`", names)))
        if not re.search(rf"(def|class) {name}\b|^{name}\b", source_of(path).read_text(), re.M)
    ]
    assert places
    assert missing == []


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for file in source_of("").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []
