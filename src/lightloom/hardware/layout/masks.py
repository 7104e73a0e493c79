"""From DEF to GDS, and from GDS to a picture, both by KLayout."""

import klayout.db as db

from lightloom.hardware.pdk import Kit
from lightloom.hardware.ports import TOP
from lightloom.hardware.tools import scratch

_PICTURE_PIXELS = 1200
# GDS layer and colour, from the bottom up: diffusion, then Metal1 to Metal5.
_COLOURS = {1: 0xE3E3E3, 8: 0xC2C8D0, 10: 0x0072B2, 30: 0x009E73, 50: 0xE69F00, 67: 0xCC79A7}


def stream(design: str, kit: Kit) -> bytes:
    """Return a DEF file's block as GDS, with the cells' own masks in place of their abstracts."""
    files = {"block.def": design, "tech.lef": kit.tech_lef, "cells.lef": kit.cell_lef}
    with scratch({**files, "layers.map": kit.layer_map, "cells.gds": kit.gds}) as folder:
        options = db.LoadLayoutOptions()
        reading = options.lefdef_config
        reading.dbu = 0.001
        reading.read_lef_with_def = False
        reading.lef_files = [str(folder / "tech.lef"), str(folder / "cells.lef")]
        reading.map_file = str(folder / "layers.map")
        reading.macro_layout_files = [str(folder / "cells.gds")]
        reading.macro_resolution_mode = 2
        reading.instance_property_name = None
        layout = db.Layout()
        layout.read(str(folder / "block.def"), options)
        saving = db.SaveLayoutOptions()
        saving.select_cell(layout.cell(TOP).cell_index())
        saving.gds2_write_timestamps = False
        saving.write_context_info = False
        layout.write(str(folder / "block.gds"), saving)
        return (folder / "block.gds").read_bytes()


def picture(gds: bytes) -> bytes:
    """Return a PNG of the block's diffusion and metals."""
    import klayout.lay as lay

    with scratch({"block.gds": gds}) as folder:
        view = lay.LayoutView()
        view.load_layout(str(folder / "block.gds"))
    for name in ("grid-visible", "text-visible"):
        view.set_config(name, "false")
    view.set_config("background-color", "#ffffff")
    view.clear_layers()
    for layer, colour in _COLOURS.items():
        style = lay.LayerProperties()
        style.source = f"{layer}/0@1"
        style.fill_color = style.frame_color = colour
        style.dither_pattern = style.width = 0
        view.insert_layer(view.end_layers(), style)
    view.max_hier()
    box = view.active_cellview().cell.dbbox()
    height = round(_PICTURE_PIXELS * box.height() / box.width())
    return bytes(view.get_pixels_with_options(_PICTURE_PIXELS, height, 1, 3, 0, box).to_png_data())
