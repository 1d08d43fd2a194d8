"""What is timed, and how quality is measured, for rows without labels to learn from."""

import zlib
from dataclasses import dataclass

import numpy as np

from tasks import Task, blocks, squared_distances


def _rand_index(found, true):
    from sklearn.metrics import adjusted_rand_score

    return adjusted_rand_score(true, found)


class Vectorizing(Task):
    def work(self, build, data):
        model = build()
        return model, model.fit_transform(data.X)

    def quality(self, model, output, data):
        """Figures that change with any term or entry."""
        rng = np.random.default_rng(0)
        left, right = map(rng.random, output.shape)
        terms = zlib.crc32("\n".join(model.get_feature_names_out()).encode())
        return {"sum": left @ (output @ right), "entries": output.nnz, "terms' checksum": terms}

    def is_as_good(self, ours, theirs, slack):
        return all(abs(ours[name] - theirs[name]) <= 1e-12 * theirs[name] for name in theirs)


class SparseProjection(Task):
    def work(self, build, data):
        model = build()
        return model, model.fit_transform(data.X)

    def quality(self, model, output, data):
        return {"squares kept": np.einsum("ij,ij", output, output) / (data.X.data**2).sum()}

    def is_as_good(self, ours, theirs, slack):
        return ours["squares kept"] / theirs["squares kept"] >= 1 - 0.001 * slack


class Labelling(Task):
    """Quality is the agreement with the groups from which the rows were drawn."""

    def work(self, build, data):
        return build().fit(data.X), None

    def quality(self, model, output, data):
        labels = np.asarray(model.labels_)
        return {"Rand index": _rand_index(labels, data.y), "clusters": labels.max() + 1}

    def is_as_good(self, ours, theirs, slack):
        return abs(ours["Rand index"] - theirs["Rand index"]) <= 0.005 * slack


@dataclass(frozen=True)
class Mixing(Labelling):
    n_components: int

    def settings(self, data):
        k, width = self.n_components, data.X.shape[1]
        return {
            "n_components": k,
            "init_params": "random_from_data",  # The cheapest start, which the given one replaces.
            "means_init": data.X[np.random.default_rng(0).choice(len(data.X), k, replace=False)],
            "weights_init": np.full(k, 1 / k),
            "precisions_init": np.tile(np.eye(width), (k, 1, 1)),
        }

    def quality(self, model, output, data):
        return {
            "Rand index": _rand_index(model.predict(data.X), data.y),
            "log-likelihood": model.score(data.X),
            "iterations": model.n_iter_,
        }


class Mapping(Task):
    def work(self, build, data):
        model = build()
        return model, model.fit_transform(data.X)

    def quality(self, model, output, data):
        """The trustworthiness of five neighbours, for up to 4,000 of the rows."""
        n, k = len(output), 5
        sample, excess = np.unique(np.linspace(0, n - 1, 4000).astype(int)), 0
        for rows in blocks(sample, 100):
            true, mapped = (squared_distances(space[rows], space) for space in (data.X, output))
            true[np.arange(len(rows)), rows] = mapped[np.arange(len(rows)), rows] = np.inf
            shown = np.take_along_axis(true, np.argpartition(mapped, k)[:, :k], axis=1)
            ranks = 1 + (true[:, None] < shown[..., None]).sum(axis=2)
            excess += np.maximum(ranks - k, 0).sum()
        trust = 1 - 2 * excess / (len(sample) * k * (2 * n - 3 * k - 1))
        return {"trustworthiness": trust, "divergence": model.kl_divergence_}

    def is_as_good(self, ours, theirs, slack):
        return ours["trustworthiness"] >= theirs["trustworthiness"] - 0.003 * slack


class Isolating(Task):
    def work(self, build, data):
        model = build().fit(data.X)
        return model, model.score_samples(data.X)

    def quality(self, model, output, data):
        """The odd rows of a standard normal table are those far from the origin."""
        far = np.linalg.norm(data.X, axis=1)
        return {"correlation": np.corrcoef(far, -output)[0, 1], "mean score": output.mean()}

    def is_as_good(self, ours, theirs, slack):
        # Each forest has its own random draws.
        is_as_sharp = ours["correlation"] >= theirs["correlation"] - 0.02 * slack
        return is_as_sharp and abs(ours["mean score"] - theirs["mean score"]) <= 0.01 * slack
