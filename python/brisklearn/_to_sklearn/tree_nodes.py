"""scikit-learn's ``Tree``, from its arrays."""

from typing import Any

import numpy as np
from sklearn.tree._tree import NODE_DTYPE, Tree

from brisklearn._runtime.types import Array


def sklearn_tree(nodes: Array, values: Array, depth: int, n_features: int) -> Any:
    """``values`` is (n_nodes, n_outputs, n_classes). Both arrays are copied."""
    n_nodes, n_outputs, n_classes = values.shape
    tree = Tree(n_features, np.array([n_classes] * n_outputs, np.intp), n_outputs)
    state = {"nodes": nodes.view(NODE_DTYPE), "values": values}
    tree.__setstate__(state | {"max_depth": depth, "node_count": n_nodes})
    return tree
