"""Layout against netlist, transistor by transistor, with KLayout's extractor and comparer."""

import re

import klayout.db as db

from lightloom.hardware.ports import TOP
from lightloom.hardware.signoff.design import METALS, VIAS, RoutedBlock
from lightloom.hardware.tools import scratch

_SUPPLIES = ("VDD", "VSS")
_LABELS = 25
_NMOS, _PMOS, _NDIODE, _PDIODE = "SG13_LV_NMOS", "SG13_LV_PMOS", "DANTENNA", "DPANTENNA"


def matches_netlist(design: RoutedBlock, spice: str) -> bool:
    """Return whether the masks hold the netlist's devices, of the same sizes and joined alike.

    Wells, supplies and the labels of the ports are compared too.
    """
    drawn, meant = _extract(design), _expand(design, spice)
    for netlist in (drawn, meant):
        # Fingers in parallel are one transistor, and so are stacks of them in parallel.
        netlist.combine_devices()
        for circuit in netlist.each_circuit():
            if circuit.name.upper() != TOP.upper():
                db.NetlistComparer().join_symmetric_nets(circuit)
        netlist.combine_devices()
        netlist.flatten()
        netlist.purge()

    comparer = db.NetlistComparer()
    ours, theirs = drawn.top_circuit(), meant.top_circuit()
    for port in (*design.ports, *_SUPPLIES):
        pair = ours.net_by_name(port), theirs.net_by_name(port.upper())
        if any(pair) and not all(pair):
            return False
        if all(pair):
            comparer.same_nets(ours, theirs, *pair, True)
    return comparer.compare(drawn, meant)


def _extract(design: RoutedBlock) -> db.Netlist:
    layout = design.layout
    tracer = db.LayoutToNetlist(db.RecursiveShapeIterator(layout, layout.cell(TOP), []))

    def mask(layer: int, purpose: int = 0) -> db.Region:
        return tracer.make_polygon_layer(layout.layer(layer, purpose))

    active, poly, contacts, implant, well = (mask(layer) for layer in (1, 5, 6, 14, 31))
    diode = mask(99, 31)
    substrate = tracer.make_layer()
    n_type, p_type = active - implant, active & implant
    n_active, p_active = n_type - well, p_type & well
    n_drain, p_drain = n_active - poly, p_active - poly
    well_tap, substrate_tap = n_type & well, p_type - well
    for name, gate, drain, bulk in (
        (_NMOS, n_active & poly, n_drain, substrate),
        (_PMOS, p_active & poly, p_drain, well),
    ):
        layers: dict[str, db.ShapeCollection] = {"SD": drain, "G": gate, "tG": poly, "W": bulk}
        tracer.extract_devices(db.DeviceExtractorMOS4Transistor(name), layers)
    for name, junction, anode, cathode in (
        (_NDIODE, n_active & diode, substrate, n_drain),
        (_PDIODE, p_active & diode, p_drain, well),
    ):
        layers = {"P": junction, "N": junction, "tA": anode, "tC": cathode}
        tracer.extract_devices(db.DeviceExtractorDiode(name), layers)

    metals, vias = [*map(mask, METALS)], [*map(mask, VIAS)]
    touching = [(contacts, each) for each in (poly, n_drain, p_drain, well_tap, substrate_tap)]
    touching += [(well, well_tap), (contacts, metals[0])]
    # Silicide joins a source to the tap that it abuts, and some have no contact of their own.
    touching += [(n_drain, substrate_tap), (p_drain, well_tap)]
    touching += [*zip(metals, vias, strict=False), *zip(vias, metals[1:], strict=True)]
    for one, other in touching:
        tracer.connect(one)
        tracer.connect(other)
        tracer.connect(one, other)
    for each in (substrate, substrate_tap):
        tracer.connect_global(each, "substrate")
    # Metal1's labels are the cells' own.
    for layer, metal in zip(METALS[1:], metals[1:], strict=True):
        tracer.connect(metal, tracer.make_text_layer(layout.layer(layer, _LABELS)))
    tracer.extract_netlist()
    return tracer.netlist().dup()


def _expand(design: RoutedBlock, spice: str) -> db.Netlist:
    """Return the netlist with each cell's own transistors, as the kit's SPICE file gives them."""
    kinds = {instance.kind for instance in design.instances.values()}
    lines, orders = [], {}
    for cell in re.finditer(r"^\.subckt (\w+) (.*?)\n.*?^\.ends", spice, re.MULTILINE | re.DOTALL):
        if cell[1] in kinds:
            orders[cell[1]] = cell[2].split()
            # The kit calls its devices as subcircuits.
            text = re.sub(r"^X(.* sg13_lv_[np]mos )", r"M\1", cell[0], flags=re.MULTILINE)
            diode = r"^X(.* dp?antenna) l=(\S+) w=(\S+)"
            lines.append(re.sub(diode, r"D\1 A='\2*\3' P='2*(\2+\3)'", text, flags=re.MULTILINE))
    lines.append(f".subckt {TOP}")
    for name, instance in design.instances.items():
        pins = (
            instance.nets.get(pin, pin if pin in _SUPPLIES else f"{name}.{pin}")
            for pin in orders[instance.kind]
        )
        lines.append(f"X{name} {' '.join(pins)} {instance.kind}")
    netlist = db.Netlist()
    with scratch({"block.spice": "\n".join(["* block", *lines, ".ends", ""])}) as folder:
        netlist.read(str(folder / "block.spice"), db.NetlistSpiceReader())
    return netlist
