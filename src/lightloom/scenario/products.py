"""A product is one TOML file: its price and power, and the settings that describe it."""

import re
import tomllib
from pathlib import Path
from typing import Any
from unicodedata import normalize

from pydantic import Field, ValidationError

from lightloom import limits
from lightloom.errors import InputError
from lightloom.fabrics import FABRICS
from lightloom.machine.catalogue import FOLDER
from lightloom.scenario.designs import DeclaredDesign
from lightloom.scenario.section import Ranged, first_error

PRODUCTS = FOLDER / "products"

_PRODUCT_BYTES = limits.Limit("bytes in a product's file", 2**20)


class Product(DeclaredDesign):
    """`usd` and `watts` are for one domain with its NICs and switches, or one rack of a torus."""

    summary: str = Field("a product of your own", max_length=200)
    usd: Ranged
    watts: Ranged
    rent_usd: Ranged | None = None
    """For an hour of one chip, in a cloud."""


def product_files() -> dict[str, Path]:
    return {file.stem: file for file in sorted(PRODUCTS.glob("*.toml"))}


def read_product(path: Path) -> Product:
    """It takes the name of its file, spelt so that it can stand in `--set NAME:KEY=VALUE`."""
    plain = normalize("NFKD", path.stem).encode("ascii", "ignore").decode()
    name = re.sub(r"[^\w.+-]+", "-", plain).lstrip("-._+")[:63].rstrip("-")
    if not name:
        raise InputError(f"{path}: a product takes its file's name, so put a-z or 0-9 in that")
    try:
        _PRODUCT_BYTES.check(path.stat().st_size, path)
        tables: dict[str, Any] = tomllib.loads(path.read_text("utf-8-sig"))
        if "version" in tables:
            raise InputError(f"{path} is a scenario, not a product: `designs` takes --scenario")
        product = Product.model_validate({"base": "domains", **tables, "name": name})
    except ValidationError as error:
        raise InputError(f"{path}: {first_error(error)}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path} is not a product in TOML: {str(error)[:200]}") from None
    # A default for either would price another machine, such as 72 chips for the price of 8.
    needed = {"training.chip": "which chip it has"}
    if product.base in FABRICS and FABRICS[product.base].equipment.uplinks:
        needed["domains.chips"] = "how many chips `usd` and `watts` are for"
    for key, meaning in needed.items():
        if key not in product.settings:
            section, _, setting = key.partition(".")
            raise InputError(f"{path}: say {meaning}, with `{setting} = ...` under [{section}]")
    return product
