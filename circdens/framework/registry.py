"""Find plugins, and turn their names into instances."""

import difflib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple, TypeVar

import attrs
import pluggy

from circdens.compute.backend import Backend
from circdens.densities import Densities
from circdens.errors import PluginError
from circdens.framework import hooks
from circdens.framework.interfaces import Basis, Estimator, Prior, Sampler
from circdens.framework.regressors import Regressor

T = TypeVar("T")

HOOKS: dict[type, str] = {
    Basis: "circdens_bases",
    Prior: "circdens_priors",
    Sampler: "circdens_samplers",
    Estimator: "circdens_estimators",
    Regressor: "circdens_regressors",
    Densities: "circdens_densities",
    Backend: "circdens_backends",
}


class Entry(NamedTuple):
    """One registered class, and the distribution or object that supplied it."""

    interface: type
    name: str
    factory: type
    source: str

    @property
    def is_built_in(self) -> bool:
        return self.factory.__module__.startswith("circdens_builtin.")


@attrs.define
class Registry:
    """The plugins of this process."""

    manager: pluggy.PluginManager
    entries: dict[str, list[Entry]] = attrs.field(factory=dict)
    failures: dict[str, str] = attrs.field(factory=dict)

    def add(self, plugin: object, source: str) -> None:
        """Call a plugin's hooks and keep what they give; nothing is kept if any of it is wrong."""
        try:
            self.manager.register(plugin, source)
            self.manager.check_pending()
            self.entries[source] = list(self._offered_by(plugin, source))
        except pluggy.PluginValidationError as error:
            hook_names = ", ".join(HOOKS.values())
            raise PluginError(f"{error}. The hooks are {hook_names}.") from error
        finally:
            if self.manager.is_registered(plugin):
                self.manager.unregister(plugin)

    def _offered_by(self, plugin: object, source: str) -> Iterator[Entry]:
        if not self.manager.get_hookcallers(plugin):
            raise PluginError(f"{source} has no function marked with circdens.hookimpl.")
        for interface, hook in HOOKS.items():
            for offered in getattr(self.manager.hook, hook)():
                for name, factory in dict(offered).items():
                    if not (isinstance(factory, type) and issubclass(factory, interface)):
                        raise PluginError(
                            f"{hook} of {source} gave {factory!r} for {name!r}, "
                            f"which is not a subclass of circdens.{interface.__name__}."
                        )
                    yield Entry(interface, name, factory, source)

    def of(self, interface: type) -> list[Entry]:
        return [e for group in self.entries.values() for e in group if e.interface is interface]


@cache
def registry() -> Registry:
    """The registry, with every installed plugin loaded on first use."""
    from importlib.metadata import entry_points

    found = Registry(pluggy.PluginManager("circdens"))
    found.manager.add_hookspecs(hooks)
    for point in entry_points(group="circdens"):
        source = point.value + (f" ({point.dist.name} {point.dist.version})" if point.dist else "")
        try:
            found.add(point.load(), source)
        except Exception as error:  # A stranger's code may raise anything.
            found.failures[source] = f"{type(error).__name__}: {error}"
            warnings.warn(f"The plugin {source} failed to load: {error}", stacklevel=2)
    return found


def register(plugin: Any) -> None:
    """Add a module, class or object that has hooks.

    Registering one of the same name again replaces it, so a notebook cell can be run twice.
    """
    named = plugin if hasattr(plugin, "__name__") else type(plugin)
    source = ".".join(filter(None, [getattr(named, "__module__", None), named.__name__]))
    plugins = registry()
    before = dict(plugins.entries)
    plugins.add(plugin() if isinstance(plugin, type) else plugin, source)
    try:
        for entry in plugins.entries[source]:
            _find(entry.interface, entry.name)
    except PluginError:
        plugins.entries = before
        raise


def _find(interface: type, name: str) -> Entry:
    kind, entries = interface.__name__.lower(), registry().of(interface)
    matches = [entry for entry in entries if entry.name == name]
    if len({entry.factory for entry in matches}) > 1:
        sources = " and ".join(entry.source for entry in matches)
        raise PluginError(f"The {kind} name {name!r} is claimed by both {sources}. Rename one.")
    if matches:
        return matches[0]
    names = sorted({entry.name for entry in entries})
    near = difflib.get_close_matches(name.lower(), names, n=2)
    hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
    broken = "".join(f" The plugin {source} failed to load." for source in registry().failures)
    raise PluginError(f"There is no {kind} {name!r}.{hint} Known: {', '.join(names)}.{broken}")


def resolve(interface: Any, choice: T | str) -> T:
    """An instance of an interface, from a registered name or as given."""
    instance: T = _find(interface, choice).factory() if isinstance(choice, str) else choice
    if not isinstance(instance, interface):
        raise PluginError(
            f"The {interface.__name__.lower()} must be a registered name or an instance of "
            f"circdens.{interface.__name__}, not {choice!r}."
        )
    return instance


def name_of(instance: object) -> str:
    """The name under which an instance's class is registered, or else the name of the class."""
    entries = (entry for group in registry().entries.values() for entry in group)
    return next((e.name for e in entries if e.factory is type(instance)), type(instance).__name__)


_default_backend: ContextVar[Backend | str] = ContextVar("backend", default="numba")


def resolve_backend(choice: Backend | str | None = None) -> Backend:
    """A backend that is ready to use; never another in its place."""
    backend: Backend = resolve(Backend, _default_backend.get() if choice is None else choice)
    if objection := backend.objection():
        raise PluginError(f"The {name_of(backend)} backend is unavailable: {objection}.")
    return backend


@contextmanager
def use_backend(backend: Backend | str) -> Iterator[Backend]:
    """Set the default backend for a block of code."""
    chosen = resolve_backend(backend)
    token = _default_backend.set(chosen)
    try:
        yield chosen
    finally:
        _default_backend.reset(token)
