"""The commands, and which flags each takes."""

import argparse
import re
from collections.abc import Sequence
from importlib.metadata import version
from types import ModuleType
from typing import Any, NoReturn

from circdens.cli import compare, fit, overlap, plugins, regress, rose, study, tuning
from circdens.cli import flags as known
from circdens.cli.flags import DATA, FILE, FIT, METHOD, OUTPUT, Flag, one
from circdens.errors import InputError


class _Once(argparse.Action):
    """A second value would silently take the place of the first."""

    def __call__(self, parser: Any, flags: Any, value: Any, option: str | None = None) -> None:
        given = vars(flags).setdefault("_given", {})
        if given.setdefault(self.dest, value) != value:
            parser.error(f"{option} takes one value, and was given {given[self.dest]} and {value}")
        setattr(flags, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _Once)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def _only(flags: dict[str, Flag], names: str) -> dict[str, Flag]:
    return {name: flags[name] for name in names.split()}


_ANY_FILE = "text, a workbook or Parquet, perhaps compressed; - for standard input"
_ONE = {"file": one("FILE", _ANY_FILE)}
_SEVERAL = {"files": one("FILE", f"{_ANY_FILE}; or a saved fit", nargs="+")}
_PLAIN = _only(OUTPUT, "json level plot title")
_ROWS = "rows and columns"
_VALUES = "what the values are"
_HOW = "method (circdens plugins lists the names)"
_USUAL = {_ROWS: FILE, _VALUES: DATA, _HOW: METHOD}
_COMMANDS: dict[ModuleType, tuple[dict[str, Flag], dict[str, dict[str, Flag]]]] = {
    fit: (_ONE, _USUAL | {"output": OUTPUT | FIT}),
    compare: (_SEVERAL, _USUAL | {"output": _PLAIN | known.COMPARE}),
    overlap: (_SEVERAL, _USUAL | {"output": OUTPUT | known.OVERLAP}),
    regress: (
        _ONE,
        {
            "the model": known.MODEL,
            **_USUAL,
            _HOW: _only(METHOD, "backend seed"),
            "output": _PLAIN | _only(OUTPUT, "centre") | known.REGRESS,
        },
    ),
    rose: (
        _ONE,
        {
            "wind": known.WIND,
            _ROWS: {name: flag for name, flag in FILE.items() if name != "column"},
            _VALUES: _only(DATA, "unit missing form axial resolution wrap blocks dependence"),
            _HOW: METHOD,
            "output": _PLAIN | {"table": one("OUT.csv", "a row for each sector and class")},
        },
    ),
    tuning: (
        {
            "spikes": one("SPIKES", "a row for each spike"),
            "tracking": one("TRACKING", "a row for each frame"),
        },
        {
            _ROWS: known.TRACKING | _only(FILE, "join on case"),
            _HOW: {"prior": one("NAME", default="log-gaussian")} | _only(METHOD, "backend seed"),
            "output": _PLAIN
            | _only(FIT, "summary")
            | {"kind": OUTPUT["kind"], "table": one("OUT.csv", "each rate and its band")},
        },
    ),
}


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="circdens", description="Densities of circular data, with honest uncertainty."
    )
    parser.add_argument("--version", action="version", version=version("circdens"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module, (files, sections) in _COMMANDS.items():
        name, about = module.__name__.rpartition(".")[2], module.__doc__
        usage = f"circdens {name} {' '.join(file['metavar'] for file in files.values())} [options]"
        command = commands.add_parser(name, help=about, description=about, usage=usage)
        # The reader asks for every flag, so those that a command lacks have their defaults.
        for key in (FILE | DATA).keys() - set().union(*sections.values()):
            command.set_defaults(**{key.replace("-", "_"): (FILE | DATA)[key].get("default")})
        command.set_defaults(run=module.run, also_read=[])
        for key, file in files.items():
            command.add_argument(key, **file)
        for title, flags in sections.items():
            group = command.add_argument_group(title)
            for key, flag in flags.items():
                group.add_argument(f"--{key}", **flag)
    command = commands.add_parser("study", help=study.__doc__, description=study.__doc__)
    command.set_defaults(run=study.run)
    study.add_arguments(command)
    commands.add_parser("plugins", help=plugins.__doc__).set_defaults(run=plugins.run)
    return parser


def parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    joined: list[str] = []
    for word in words:
        # argparse would take a list such as -999,0 for a flag.
        if joined and re.fullmatch(r"--[a-z]+", joined[-1]) and re.match(r"-\.?\d", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return _parser().parse_args(joined)
