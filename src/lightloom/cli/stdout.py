"""Standard output that takes all that it is given, or raises an error.

Unbuffered, Python drops the part of a write that does not fit. Buffered, it fails only at exit.
"""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from lightloom.errors import LightloomError


class _Whole(io.RawIOBase):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return bool(self._stream.isatty())

    def fileno(self) -> int:
        return int(self._stream.fileno())

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest:
                if not (count := self._stream.write(rest)):
                    raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))
                rest = rest[count:]
        except BrokenPipeError:
            raise  # The reader has had enough, as with `| head`. The parser exits quietly.
        except OSError as error:
            raise _unwritten(error.strerror) from None
        return len(data)


class _Text(io.TextIOWrapper):
    def write(self, text: str) -> int:
        try:
            return super().write(text)
        except UnicodeEncodeError as error:
            letter = ascii(error.object[error.start])
            raise _unwritten(
                f"{self.encoding} has no {letter}; set PYTHONIOENCODING=utf-8"
            ) from None


def _unwritten(cause: object) -> LightloomError:
    return LightloomError(f"standard output cannot be written: {cause}")


@contextmanager
def checked_stdout() -> Iterator[None]:
    """Within this, every print, the parser's help included, is whole or raises."""
    if (stdout := sys.stdout) is None or stdout.closed:
        raise _unwritten("it is closed")
    if isinstance(stdout, io.TextIOWrapper):
        stdout.flush()
        whole: Any = _Whole(getattr(stdout.buffer, "raw", stdout.buffer))
        stdout = _Text(whole, stdout.encoding, stdout.errors, write_through=True)
    with redirect_stdout(stdout):
        yield
