"""Save a fit as one NumPy archive, and load it. docs/format.md describes the file."""

import os
from collections.abc import Mapping
from typing import Any, cast

import attrs
import numpy as np

from circdens.data.angles import Angles
from circdens.data.lattice import Lattice
from circdens.data.piles import Pile
from circdens.data.units import Axis, Unit
from circdens.densities import (
    Densities,
    FourierSeries,
    Mixtures,
    Piecewise,
    Tabulated,
    TorusGrid,
    TorusMixtures,
)
from circdens.dependence import Dependence
from circdens.framework.diagnostics import Diagnostics
from circdens.framework.registry import registry, resolve_backend
from circdens.framework.result import Result, ready
from circdens.results.base import BaseFit
from circdens.results.packing import is_packable, packed, unpacked
from circdens.results.reweighted import Reweighted
from circdens.results.spaces import space_of
from circdens.system.archive import under, write_archive

FORMAT = "circdens fit"
_KINDS = (Tabulated, Piecewise, FourierSeries, Mixtures, TorusMixtures, TorusGrid, Reweighted)
_PACKED = " packed"
_DATA_ARRAYS = ("values", "counts", "edges", "exposure")
_RESULT_FIELDS = ("method", "interval", "details", "shows_data", "source")


def _kinds(*, everywhere: bool = False) -> dict[str, Any]:
    """Those that can be read here, or else wherever circdens is."""
    entries = (e for e in registry().of(Densities) if e.is_built_in or not everywhere)
    return {e.name: e.factory for e in entries} | {cls.kind: cls for cls in _KINDS}


def _pack(name: str, densities: Densities, arrays: dict[str, Any]) -> str:
    """Add a batch's arrays under a name, and return its kind. A plugin's kind gets a table too."""
    if type(densities) not in _kinds(everywhere=True).values():
        if type(densities) in _kinds().values():
            arrays[f"{name} own"] = np.array(_pack_parts(f"{name} own", densities, arrays))
        densities = space_of(densities).tabulated(densities)
    return _pack_parts(name, densities, arrays)


def _pack_parts(name: str, densities: Densities, arrays: dict[str, Any]) -> str:
    for key, part in densities.parts().items():
        if isinstance(part, Densities):
            arrays[f"{name}/{key}"] = np.array(_pack(f"{name} {key}", part, arrays))
        elif is_packable(part):
            arrays[f"{name}/{key}{_PACKED}"] = packed(part)
        else:
            arrays[f"{name}/{key}"] = part
    return densities.kind


def _unpack(name: str, kind: str, arrays: Mapping[str, Any]) -> Densities:
    if (own := str(arrays.get(f"{name} own"))) in _kinds():
        name, kind = f"{name} own", own
    parts: dict[str, Any] = {}
    for key in (key.split("/")[1] for key in arrays if key.startswith(f"{name}/")):
        part = arrays[f"{name}/{key}"]
        if part.dtype.kind == "U":
            part = _unpack(f"{name} {key}", part.item(), arrays)
        parts[key.removesuffix(_PACKED)] = unpacked(part) if key.endswith(_PACKED) else part
    return cast(Densities, _kinds()[kind].from_parts(parts, resolve_backend()))


def pack_data(data: Angles) -> tuple[dict[str, Any], dict[str, Any]]:
    """Its part of a header, and its arrays."""
    arrays = {f"data/{n}": getattr(data, n) for n in _DATA_ARRAYS if getattr(data, n) is not None}
    dependence = attrs.asdict(data.dependence, recurse=False)
    arrays |= {f"dependence/knots {i}": knots for i, knots in enumerate(dependence.pop("knots"))}
    if (errors := dependence.pop("errors")) is not None:
        arrays["dependence/errors"] = errors
    header = {
        "n": data.n,
        "excluded": dict(data.excluded),
        "dependence": dependence,
        "piles": data.piles,
        "axes": [attrs.asdict(axis) for axis in data.axes],
        "lattices": [lattice._asdict() for lattice in data.lattices],
    }
    return header, arrays


def unpack_axis(fields: Mapping[str, Any]) -> Axis:
    return Axis(**{**fields, "unit": Unit(**fields["unit"])})


def unpack_data(header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Angles:
    return Angles.assemble(
        n=header["n"],
        excluded=header["excluded"],
        piles=tuple(Pile(*pile) for pile in header["piles"]),
        dependence=Dependence(
            knots=tuple(arrays[key] for key in sorted(arrays) if "dependence/knots" in key),
            errors=arrays.get("dependence/errors"),
            **header["dependence"],
        ),
        axes=tuple(map(unpack_axis, header["axes"])),
        lattices=tuple(Lattice(**lattice) for lattice in header["lattices"]),
        **{name: arrays[key] for name in _DATA_ARRAYS if (key := f"data/{name}") in arrays},
    )


def save(fit: BaseFit, path: str | os.PathLike[str]) -> None:
    (header, arrays), result = pack_data(fit.data), fit.result
    arrays |= {f"traces/{name}": trace for name, trace in result.traces.items()}
    header |= {
        "density": _pack("density", fit.density, arrays),
        "draws": result.draws and _pack("draws", fit.drawn, arrays),
        "log_bayes_factor": result.log_bayes_factor and attrs.astuple(fit.uniformity()),
        "diagnostics": result.diagnostics and attrs.asdict(result.diagnostics),
        "warnings": result.warnings,
        **{name: getattr(result, name) for name in _RESULT_FIELDS},
    }
    write_archive(path, FORMAT, header, arrays)


def _migrated(header: dict[str, Any]) -> dict[str, Any]:
    """The header as the present version would have it."""
    if header["version"] == 1:
        header |= {"dependence": {}, "piles": [], "source": ""}
        if header["looks_serial"]:
            header["warnings"].append(
                "The rows look like a correlated series, but were taken as independent, so the "
                "intervals are too narrow. Fit them again to allow for it."
            )
    return header


def rebuild(header: dict[str, Any], arrays: dict[str, Any]) -> BaseFit:
    header = _migrated(header)
    data, evidence = unpack_data(header, arrays), header["log_bayes_factor"]
    result = Result(
        density=ready(_unpack("density", header["density"], arrays)),
        draws=header["draws"] and ready(_unpack("draws", header["draws"], arrays)),
        log_bayes_factor=evidence and ready(tuple(evidence)),
        diagnostics=header["diagnostics"] and Diagnostics(**header["diagnostics"]),
        traces=under("traces", arrays),
        warnings=tuple(header["warnings"]),
        **{name: header[name] for name in _RESULT_FIELDS},
    )
    return space_of(data).fit(data, result)
