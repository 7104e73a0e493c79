"""What the commands that talk to a running controller share."""

from datetime import UTC, datetime
from typing import Annotated

from typer import Option

OPERATORS = "LIGHTLOOM_TOKEN holds the operator's token."

Url = Annotated[
    str | None, Option(help="The server. Default: LIGHTLOOM_URL, or http://127.0.0.1:8470.")
]
Wait = Annotated[
    str | None, Option(metavar="DURATION", help="Keep trying for this long, and then exit with 1.")
]


def when(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S} UTC"
