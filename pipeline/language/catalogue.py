"""The standard services and IP protocols that every inventory knows."""

from importlib.resources import files

from schemas.inventory import Service


def _service(row: str) -> Service:
    name, ports, aliases = (cell.strip() for cell in row.split("|"))
    return Service(name=name, ports=tuple(ports.split()), aliases=tuple(aliases.split(", ")) if aliases else ())


CATALOGUE: tuple[Service, ...] = tuple(
    _service(row)
    for row in files("pipeline.language").joinpath("catalogue.txt").read_text(encoding="utf-8").splitlines()
    if row and not row.startswith("#")
)
