"""What is timed for each kind of row, and how the result's quality is measured and compared."""

from dataclasses import dataclass

import numpy as np

from peers import shap_function


class Task:
    def settings(self, data):
        """Constructor arguments that come from the data."""
        return {}

    def prepare(self, build, data):
        """Untimed: what ``work`` starts from."""
        return build

    def work(self, build, data):
        """Timed: returns the model and its output."""
        raise NotImplementedError

    def timed_input(self, data):
        return [data.X]

    def quality(self, model, output, data):
        """Figures by name, the main one first."""
        raise NotImplementedError

    def is_as_good(self, ours, theirs, slack):
        """Whether our quality is scikit-learn's, with tolerances widened ``slack`` times."""
        raise NotImplementedError


def squared_distances(A, B):
    """All pairs in float64, which is exact enough for data near the origin, as all here is."""
    A, B = np.asarray(A, np.float64), np.asarray(B, np.float64)
    squares = A @ (-2 * B.T)
    squares += np.einsum("ij,ij->i", A, A)[:, None]
    squares += np.einsum("ij,ij->i", B, B)
    return squares


def blocks(array, n_rows):
    return (array[start : start + n_rows] for start in range(0, len(array), n_rows))


class Search(Task):
    def work(self, build, data):
        model = build().fit(data.X)
        return model, model.kneighbors(data.queries)

    def timed_input(self, data):
        return [data.X, data.queries]

    def quality(self, model, output, data):
        """The share of true neighbours for a sample of queries; the mean distance for all."""
        found = np.asarray(output[1], np.int64)
        k = found.shape[1]
        distances = np.column_stack(
            [np.linalg.norm(data.X[row] - data.queries.astype(float), axis=1) for row in found.T]
        )
        sample = np.unique(np.linspace(0, len(found) - 1, 100).astype(int))
        true = np.full((len(sample), k), np.inf)
        for block in blocks(data.X, 20_000):
            candidates = np.hstack([true, squared_distances(data.queries[sample], block)])
            true = np.sort(np.partition(candidates, k - 1)[:, :k])
        is_right = np.isclose(distances[sample] ** 2, true, rtol=1e-11, atol=1e-11)
        is_distinct = np.diff(np.sort(found)).all()
        return {"true neighbours": is_right.mean() * is_distinct, "mean distance": distances.mean()}

    def is_as_good(self, ours, theirs, slack):
        is_as_near = ours["mean distance"] <= theirs["mean distance"] * (1 + 1e-12)
        return ours["true neighbours"] == 1 and is_as_near


@dataclass(frozen=True)
class Clustering(Task):
    n_given_rows: int | None = None
    tolerance: float = 0.001

    def settings(self, data):
        if self.n_given_rows is None:
            return {}
        rows = np.random.default_rng(0).choice(len(data.X), self.n_given_rows, replace=False)
        return {"n_clusters": len(rows), "init": data.X[rows], "n_init": 1, "tol": 0.0}

    def work(self, build, data):
        return build().fit(data.X), None

    def quality(self, model, output, data):
        inertia = sum(
            squared_distances(block, model.cluster_centers_).min(axis=1).sum()
            for block in blocks(data.X, 10_000)
        )
        return {"inertia": inertia, "iterations": model.n_iter_}

    def is_as_good(self, ours, theirs, slack):
        return ours["inertia"] <= theirs["inertia"] * (1 + self.tolerance * slack)


@dataclass(frozen=True)
class Fit(Task):
    tolerance: float = 0.005

    def work(self, build, data):
        options = {} if data.weights is None else {"sample_weight": data.weights}
        return build().fit(data.X, data.y, **options), None

    def quality(self, model, output, data):
        predicted = model.predict(data.queries) if output is None else output
        if data.answers.dtype.kind == "f":
            return {"R²": 1 - np.mean((predicted - data.answers) ** 2) / data.answers.var()}
        found = {"accuracy": np.mean(predicted == data.answers)}
        if hasattr(model, "n_iter_"):
            found["iterations"] = np.max(model.n_iter_)
        return found

    def is_as_good(self, ours, theirs, slack):
        score = next(iter(ours))
        return ours[score] >= theirs[score] - self.tolerance * slack


class Minimising(Fit):
    """The lasso's objective, which must be within 0.01% of scikit-learn's."""

    def quality(self, model, output, data):
        errors = data.y - data.X @ model.coef_ - model.intercept_
        objective = np.mean(errors**2) / 2 + model.alpha * np.abs(model.coef_).sum()
        return {"objective": objective, "slopes": np.count_nonzero(model.coef_)}

    def is_as_good(self, ours, theirs, slack):
        return ours["objective"] <= theirs["objective"] * (1 + 1e-4 * slack)


class FitAndPredict(Fit):
    def work(self, build, data):
        model = build().fit(data.X, data.y)
        return model, model.predict(data.queries)

    def timed_input(self, data):
        return [data.X, data.queries]


class Predict(Fit):
    def prepare(self, build, data):
        return build().fit(data.X, data.y)

    def work(self, model, data):
        return model, model.predict(data.queries)

    def timed_input(self, data):
        return [data.queries]


class Explain(Predict):
    """SHAP values of a binary classifier. scikit-learn's come from the shap package."""

    def prepare(self, build, data):
        model = super().prepare(build, data)
        return model, shap_function(model)

    def work(self, prepared, data):
        model, explain = prepared
        return model, explain(data.queries)

    def quality(self, model, output, data):
        """The accuracy of the values' sums, and their probabilities' gap from the model's."""
        values, base = output
        log_odds = base + values.sum(axis=1)
        gap = np.abs(1 / (1 + np.exp(-log_odds)) - model.predict_proba(data.queries)[:, 1]).max()
        return {"accuracy": np.mean((log_odds > 0) == data.answers), "largest gap": gap}

    def is_as_good(self, ours, theirs, slack):
        return super().is_as_good(ours, theirs, slack) and ours["largest gap"] < 1e-9


@dataclass(frozen=True)
class PredictOneRow(Predict):
    """One call for every so many held-out rows; the accuracy is that on all of them."""

    rows_per_call: int = 100

    def work(self, model, data):
        for row in range(0, len(data.queries), self.rows_per_call):
            model.predict(data.queries[row : row + 1])
        return model, None


class Projection(Task):
    def work(self, build, data):
        model = build()
        return model, model.fit_transform(data.X)

    def quality(self, model, output, data):
        kept, total = (part.var(axis=0, dtype=np.float64).sum() for part in (output, data.X))
        return {"variance kept": kept / total}

    def is_as_good(self, ours, theirs, slack):
        # A randomised solver keeps less than the exact one.
        return ours["variance kept"] / theirs["variance kept"] >= 1 - 0.001 * slack


class Metric(Task):
    def work(self, metric, data):
        return None, metric(data.y, data.X)

    def timed_input(self, data):
        return [data.X, data.y]

    def quality(self, model, output, data):
        return {"value": output}

    def is_as_good(self, ours, theirs, slack):
        return abs(ours["value"] - theirs["value"]) <= 1e-12


class Distances(Metric):
    def work(self, function, data):
        return None, function(data.X)

    def timed_input(self, data):
        return [data.X]

    def quality(self, model, output, data):
        return {"value": output.mean()}
