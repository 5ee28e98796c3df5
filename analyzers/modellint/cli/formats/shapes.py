"""The output of `modellint shapes`: by name, or as a table of layers."""

from collections.abc import Sequence
from itertools import groupby

from modellint.cli.formats.records import Record, dump
from modellint.cli.places import Places
from modellint.cli.terminal import Style, plain, screen_width
from modellint.findings import LayerRow, LayerTable, Location, NamedShape, TensorShape

MOST_SHOWN = 4
"""Shapes of one name in the text form. The JSON form has all."""


def sizes_of(tensor: TensorShape) -> tuple[int | str | None, ...] | None:
    sizes = (None if size == "?" else int(size) if size.lstrip("-").isdigit() else size for size in tensor.sizes)
    return tuple(sizes) if tensor.ranked else None


def _fields(tensor: TensorShape) -> Record:
    return {"shape": sizes_of(tensor), "dtype": tensor.dtype}


def _place(location: Location, places: Places) -> Record:
    place = places.of(location)
    return {
        "filename": place.filename,
        **({"cell": place.cell} if place.cell else {}),
        "location": place.start._asdict(),
    }


def names_as_json(names: Sequence[NamedShape], places: Places) -> str:
    items = [{**_place(one.location, places), "name": one.name, **_fields(one.tensor)} for one in names]
    return dump(list({repr(item): item for item in items}.values()))


def tables_as_json(tables: Sequence[LayerTable], places: Places) -> str:
    def layer(row: LayerRow) -> Record:
        outputs = list(map(_fields, row.outputs))
        return {
            "name": row.path,
            "type": row.kind,
            "depth": row.depth,
            "outputs": outputs,
            "parameters": row.parameters,
        }

    return dump(
        [
            {
                **_place(table.location, places),
                "model": table.rows[0].kind,
                "inputs": list(map(_fields, table.inputs)),
                "layers": list(map(layer, table.rows)),
            }
            for table in tables
        ]
    )


def as_text(names: Sequence[NamedShape], places: Places, style: Style) -> str:
    blocks = []
    for filename, own in groupby(names, key=lambda named: named.location.filename):
        rows = []
        for location, group in groupby(own, key=lambda named: named.location):
            same, place = list(group), places.of(location)
            label = f"cell {place.cell}:{place.start.row}" if place.cell else str(place.start.row)
            for number, named in enumerate(same[:MOST_SHOWN]):
                first = ("", "") if number else (label, named.name)
                rows.append((*first, named.tensor.text, named.tensor.dtype or ""))
            if len(same) > MOST_SHOWN:
                rows.append(("", "", f"and {len(same) - MOST_SHOWN} more", ""))
        heading = style(plain(places.path(filename)), "strong")
        blocks.append(heading + "\n" + _columns(rows, "><<<", ("dim", "", "accent", "dim"), style))
    return "\n".join(blocks)


def tables_as_text(tables: Sequence[LayerTable], places: Places, style: Style) -> str:
    blocks = []
    for table in tables:
        inputs = ", ".join(tensor.text for tensor in table.inputs)
        heading = style(plain(f"{table.rows[0].kind}({inputs})"), "strong")
        rows = [("Layer", "Type", "Output", "Parameters")] + [
            (
                "  " * max(row.depth - 1, 0) + (row.path or ("(unregistered)" if row.depth else "(the model)")),
                row.kind,
                ", ".join(tensor.text for tensor in row.outputs) or "?",
                "?" if row.parameters is None else f"{row.parameters:,}",
            )
            for row in (*table.rows[1:], table.rows[0])
        ]
        place = style(plain(places.label(table.location)), "dim")
        blocks.append(f"{heading}  {place}\n" + _columns(rows, "<<<>", ("", "dim", "accent", ""), style))
    return "\n".join(blocks)


def _columns(rows: Sequence[tuple[str, ...]], sides: str, roles: Sequence[str], style: Style) -> str:
    rows = [tuple(map(plain, row)) for row in rows]
    widths = [max(map(screen_width, column)) for column in zip(*rows)]
    lines = []
    for row in rows:
        gaps = [" " * (width - screen_width(cell)) for cell, width in zip(row, widths)]
        cells = [
            style(cell, role) + gap if side == "<" else gap + style(cell, role)
            for cell, gap, side, role in zip(row, gaps, sides, roles)
        ]
        lines.append(("  " + "  ".join(cells)).rstrip() + "\n")
    return "".join(lines)
