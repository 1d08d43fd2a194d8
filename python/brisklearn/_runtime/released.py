"""Opens pickles from before stable names, which name the private module that held a class.

Python asks here only for a module that it cannot find. So a file in this table may be renamed or
removed, but while it exists it must keep the names that those pickles look for in it.
"""

import sys
from importlib.machinery import ModuleSpec
from typing import Any

# For each package of today's stable names, the modules that such pickles can name.
_MODULES = {
    "_input": "_input.table",
    "compose": "compose._column_transformer compose._selection",
    "dask": "dask._predict",
    "datasets": "_bunch datasets._bundled datasets._idx",
    "ensemble": "ensemble._bagging",
    "linear_model": "linear_model._perceptron",
    "metrics": """metrics._agreement metrics._areas metrics._bootstrap metrics._clusterings
        metrics._curves metrics._pairwise metrics._per_class metrics._probabilities
        metrics._regression metrics._report metrics._scorers""",
    "model_selection": """model_selection._bias_variance model_selection._compare
        model_selection._cross_validation model_selection._curves model_selection._evaluate
        model_selection._holdout""",
    "neural_network": "neural_network._layers neural_network._training neural_network._transfer",
    "patterns": "patterns._itemsets patterns._rules",
    "plot": """plot._classification plot._forecast plot._images plot._points plot._selection
        plot._training plot._tree plot._variance""",
    "preprocessing": """preprocessing._columnwise preprocessing._table_encoder
        preprocessing._vocabulary""",
    "timeseries": "timeseries._backtest timeseries._series",
    "tree": "tree._export",
}
_PACKAGE_OF = {f"brisklearn.{path}": new for new, old in _MODULES.items() for path in old.split()}


class _FormerModules:
    """A finder and loader of modules whose attributes come from the registry of stable names."""

    def find_spec(self: Any, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _PACKAGE_OF else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        from brisklearn._runtime.stored import find

        def look_up(name: str) -> Any:
            if (found := find(f"brisklearn.{_PACKAGE_OF[module.__name__]}.{name}")) is None:
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            return found

        module.__getattr__ = look_up


def install() -> None:
    sys.meta_path.append(_FormerModules())
