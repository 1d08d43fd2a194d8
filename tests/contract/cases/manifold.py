from brisklearn.manifold import TSNE
from contract.case import Case

SHORT = {"perplexity": 3, "max_iter": 260}

CASES = [
    Case(TSNE(**SHORT), threaded_shape=(700, 8)),
    Case(TSNE(3, method="exact", metric="cosine", **SHORT), "exact", threaded_shape=(400, 8)),
    Case(
        TSNE(metric="precomputed", init="random", **SHORT), "precomputed", threaded_shape=(700, 8)
    ),
]
