"""The process that fills Numba's cache with some programs.

It skips the work that only a helper called by itself would need, which more than halves the wait.
That leans on Numba's internals. If they change, this process fails, and its parent compiles in the
ordinary way.
"""

import gc
import os
import pickle
import sys
from functools import cache
from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.datamodel.models import ArrayModel, DataModel, TupleModel
from numba.core.targetconfig import TargetConfig
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

from circdens.kit import exit_with
from circdens_builtin.backends.numba_compiler import entry_point


def _build_only(*names: str) -> None:
    """Numba would link every helper with all that it calls, optimise it, and make machine code."""

    class Library(JITCodeLibrary):  # type: ignore[misc]
        def _optimize_functions(self, module: Any) -> None:
            module.data_layout = self._codegen._data_layout

        def _optimize_final_module(self) -> None:
            """Once will do, as there are no reference counts to prune between two rounds."""
            passes, builder = self._codegen._module_pass_manager()
            passes.run(self._final_module, builder)

        def _needs(self) -> dict[Any, None]:
            direct = dict.fromkeys(self._linking_libraries)
            return direct | {further: None for one in direct for further in one._needs()}

        def finalize(self) -> None:
            if self.name in names:
                self._linking_libraries: list[Any] = list(self._needs())
                super().finalize()
            self._finalized = True

    def set_env(codegen: Any, name: str, environment: Any) -> None:
        """Nothing is run here, so no code needs its environment."""

    JITCPUCodegen._library_class, JITCPUCodegen.set_env = Library, set_env


def _pass_arguments_whole() -> None:
    """Numba would take a chain's arrays apart into a hundred scalars at every call."""
    for model in (ArrayModel, TupleModel):
        model.get_argument_type = DataModel.get_argument_type
        model.as_argument = model.from_argument = lambda model, builder, value: value


def _skip_idle_work() -> None:
    for unneeded in (InlineClosureLikes, NopythonRewrites):  # for closures and array expressions
        unneeded.run_pass = lambda stage, state: False
    # Every pass describes its arguments, and every overload's look-up compares flags.
    types.Record.__repr__ = cache(types.Record.__repr__)  # type: ignore[method-assign]
    TargetConfig.__eq__ = lambda a, b: a._values == b._values


if __name__ == "__main__":
    exit_with(int(sys.argv[1]))
    gc.disable()
    jobs = [(entry_point(recipe()), kinds) for recipe, kinds in pickle.load(sys.stdin.buffer)]
    _build_only("nrt", *(dispatcher.__qualname__ for dispatcher, _ in jobs))
    _pass_arguments_whole()
    _skip_idle_work()
    for dispatcher, signature in jobs:
        dispatcher.compile(signature)
    os._exit(0)
