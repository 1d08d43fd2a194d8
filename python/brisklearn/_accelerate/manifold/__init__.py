from brisklearn._accelerate.coverage import Target, functions, methods

_MODULE = "sklearn.manifold._t_sne"

TARGETS: tuple[Target, ...] = (
    *methods(_MODULE, "TSNE", "_tsne:fit", by="manifold.descent"),
    *functions(_MODULE, "trustworthiness", by="manifold.ranks"),
)
