"""t-SNE, which is refused."""

from typing import NoReturn

from brisklearn._to_sklearn.conversion import refuse
from brisklearn.manifold import TSNE


def _tsne(model: TSNE) -> NoReturn:
    refuse(model, "its TSNE has no transform; for the map alone, keep embedding_")


CONVERTERS = {TSNE: _tsne}
