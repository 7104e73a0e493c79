"""Whole files, as bytes, text or JSON, within the limits on size."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from lightloom import limits
from lightloom.errors import InputError
from lightloom.formats.foreign import refuse_foreign_archive

FilePath = str | os.PathLike[str]

_Unpacker = Callable[[io.BytesIO], io.BufferedIOBase]
_PACKERS: dict[str, tuple[re.Pattern[bytes], _Unpacker]] = {
    "gzip": (re.compile(b"\x1f\x8b"), lambda packed: gzip.GzipFile(fileobj=packed)),
    "xz": (re.compile(b"\xfd7zXZ\0"), lzma.LZMAFile),
    "bzip2": (re.compile(b"BZh[1-9](?:1AY&SY|\x17rE8P)"), bz2.BZ2File),
}
_SPACE = re.compile(r"\s*")
_CHUNK_BYTES, _CHUNKS_KEPT = 2**22, 16
# Comments, a code fence, or the command as a shell echoed it, may stand above a JSON document.
_JSON_START = re.compile(r"((?:\s*+(?:[#$]|//|```).*+)*+)\s*(?:\[\s*[\[\]{]|\{)")


def read_bytes(path: FilePath, limit: limits.Limit = limits.FILE_BYTES) -> bytes:
    """Return a file's content, unpacked if it is gzip, xz or bzip2. A pipe will do."""
    try:
        with Path(path).open("rb") as file:
            limit.check(os.fstat(file.fileno()).st_size, path)
            content = b"".join(_chunks(file, limit, path))
    except InputError:
        raise
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{path}: cannot be read ({cause}); check the path") from None
    for packer, (magic, unpack) in _PACKERS.items():
        if magic.match(content):
            try:
                content = _unpacked(content, unpack, limit, path)
            except (OSError, EOFError, zlib.error, lzma.LZMAError):
                raise InputError(
                    f"{path}: the {packer} data is damaged or cut short; copy it again"
                ) from None
            break
    refuse_foreign_archive(content, path)
    return content


def _unpacked(packed: bytes, unpack: _Unpacker, limit: limits.Limit, path: FilePath) -> bytes:
    """Large content is measured before it is kept, so that a refusal takes little memory."""
    chunks = _chunks(unpack(io.BytesIO(packed)), limit, path)
    first = list(islice(chunks, _CHUNKS_KEPT))
    return unpack(io.BytesIO(packed)).read() if sum(1 for _ in chunks) else b"".join(first)


def unpacked_name(path: object) -> str:
    """A file's name in lower case, without the ending that a packer added."""
    return re.sub(r"\.(?:gz|xz|bz2)$", "", str(path).lower())


def _chunks(stream: io.BufferedIOBase, limit: limits.Limit, path: FilePath) -> Iterator[bytes]:
    size = 0
    while chunk := stream.read(_CHUNK_BYTES):
        limit.check(size := size + len(chunk), path)
        yield chunk


def decode(content: bytes, where: object) -> str:
    """Return UTF-8 `content` as text, without a byte-order mark, its lines ending in `\\n`."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{where}, line {line}: not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{where}: not UTF-8 text; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: FilePath, limit: limits.Limit = limits.DOCUMENT_BYTES) -> str:
    """Return a whole text file, which may be packed."""
    return decode(read_bytes(path, limit), path)


def read_json(path: FilePath) -> Any:
    """Return the JSON document in a file, which may be packed."""
    return parse_json(read_text(path), path)


def is_json(text: str) -> bool:
    """Whether `text` starts as a JSON object or list of objects does, and not as a table."""
    return bool(_JSON_START.match(text))


def parse_json(text: str, where: object) -> Any:
    """Return the JSON document in `text`. `where` names it in messages."""
    return parse_json_stream(text, where, several=False)[0]


def parse_json_stream(
    text: str,
    where: object,
    several: bool = True,
    pairs: Callable[[list[tuple[str, Any]]], object] | None = None,
) -> list[Any]:
    """Return the documents that follow one another in `text`. `pairs` builds each object."""
    limits.DOCUMENT_BYTES.check(len(text), where)
    if (start := _JSON_START.match(text)) and start[1]:
        text = "\n" * start[1].count("\n") + text[start.end(1) :].rstrip().removesuffix("```")
    decoder, documents, at = json.JSONDecoder(object_pairs_hook=pairs), list[Any](), 0
    try:
        if not several:
            documents.append(decoder.decode(text))
        while several and (gap := _SPACE.match(text, at)) and (gap.end() < len(text) or not at):
            document, at = decoder.raw_decode(text, gap.end())
            documents.append(document)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{where}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}); "
            "mend it or export it again"
        ) from None
    except RecursionError:
        limits.NESTING.check(float("inf"), where)
        raise
    except ValueError:
        raise InputError(f"{where}: a number has thousands of digits; shorten it") from None
    for document in documents:
        check_nesting(document, where)
    return documents


def check_nesting(document: object, where: object) -> None:
    """Refuse lists and mappings that lie too deep within one another."""
    level, depth = [document], 0
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        limits.NESTING.check(depth, where)
        level = [
            child for item in level for child in (item.values() if isinstance(item, dict) else item)
        ]
