# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""The three hot loops as a textbook has them, typed and compiled but not tuned: one thread, no
tiles, no bounds, no presorting. The classes around them have scikit-learn's names."""

from itertools import pairwise

import numpy as np

from libc.math cimport INFINITY, exp, log

from peers import Adapter


def nearest(const float[:, ::1] X, const float[:, ::1] queries, Py_ssize_t k):
    """The squared distances and indices of each query's k nearest rows."""
    cdef float[:, ::1] best = np.full((len(queries), k), np.inf, np.float32)
    cdef Py_ssize_t[:, ::1] index = np.zeros((len(queries), k), np.intp)
    cdef Py_ssize_t query, row, column, place
    cdef float total, difference
    for query in range(queries.shape[0]):
        for row in range(X.shape[0]):
            total = 0
            for column in range(X.shape[1]):
                difference = X[row, column] - queries[query, column]
                total += difference * difference
            if total < best[query, k - 1]:
                place = k - 1
                while place > 0 and total < best[query, place - 1]:
                    best[query, place] = best[query, place - 1]
                    index[query, place] = index[query, place - 1]
                    place -= 1
                best[query, place] = total
                index[query, place] = row
    return np.asarray(best), np.asarray(index)


def best_cut(const float[::1] values, const Py_ssize_t[::1] labels, const double[::1] counts):
    """The least entropy, times the rows, left by a cut of sorted values; and the value before it."""
    cdef double[::1] left = np.zeros(len(counts))
    cdef Py_ssize_t n = values.shape[0], row, label
    cdef double least = INFINITY, threshold = 0, entropy, right
    for row in range(n - 1):
        left[labels[row]] += 1
        if values[row] == values[row + 1]:
            continue
        entropy = 0
        for label in range(counts.shape[0]):
            right = counts[label] - left[label]
            if left[label] > 0:
                entropy -= left[label] * log(left[label] / (row + 1))
            if right > 0:
                entropy -= right * log(right / (n - row - 1))
        if entropy < least:
            least, threshold = entropy, values[row]
    return least, threshold


cdef class Layer:
    """Row 0 of the weights is the bias."""

    cdef public object weights_array
    cdef float[:, ::1] weights, gradient, velocity
    cdef float[::1] output, error

    def __init__(self, weights):
        self.weights = self.weights_array = weights
        self.gradient, self.velocity = np.zeros_like(weights), np.zeros_like(weights)
        self.output, self.error = np.zeros((2, weights.shape[1]), np.float32)


def train_epoch(
    list layers,
    const float[:, ::1] X,
    const Py_ssize_t[::1] y,
    const Py_ssize_t[::1] order,
    Py_ssize_t batch_size,
    float rate,
    float momentum,
):
    """Backpropagation, one example at a time, through ReLU layers and a softmax."""
    cdef Layer layer, below, top = layers[len(layers) - 1]
    cdef const float* inputs
    cdef Py_ssize_t position, depth, i, j, in_batch = 0
    cdef float total, largest
    for position in range(order.shape[0]):
        inputs = &X[order[position], 0]
        for layer in layers:
            for j in range(layer.output.shape[0]):
                total = layer.weights[0, j]
                for i in range(1, layer.weights.shape[0]):
                    total += inputs[i - 1] * layer.weights[i, j]
                layer.output[j] = total if layer is top or total > 0 else 0
            inputs = &layer.output[0]

        largest, total = -INFINITY, 0
        for j in range(top.output.shape[0]):
            largest = max(largest, top.output[j])
        for j in range(top.output.shape[0]):
            top.error[j] = exp(top.output[j] - largest)
            total += top.error[j]
        for j in range(top.output.shape[0]):
            top.error[j] = top.error[j] / total - (j == y[order[position]])

        for depth in range(len(layers) - 1, -1, -1):
            layer = layers[depth]
            inputs = &X[order[position], 0]
            if depth > 0:
                below = layers[depth - 1]
                inputs = &below.output[0]
                for i in range(below.output.shape[0]):
                    total = 0
                    for j in range(layer.error.shape[0]):
                        total += layer.weights[i + 1, j] * layer.error[j]
                    below.error[i] = total if inputs[i] > 0 else 0
            for i in range(layer.weights.shape[0]):
                total = inputs[i - 1] if i > 0 else 1
                for j in range(layer.error.shape[0]):
                    layer.gradient[i, j] += total * layer.error[j]

        in_batch += 1
        if in_batch == batch_size or position == order.shape[0] - 1:
            for layer in layers:
                for i in range(layer.weights.shape[0]):
                    for j in range(layer.weights.shape[1]):
                        layer.velocity[i, j] *= momentum
                        layer.velocity[i, j] -= rate / in_batch * layer.gradient[i, j]
                        layer.weights[i, j] += layer.velocity[i, j]
                        layer.gradient[i, j] = 0
            in_batch = 0


class NearestNeighbors(Adapter):
    def fit(self, X):
        self.X = X
        return self

    def kneighbors(self, X):
        return nearest(self.X, X, self.n_neighbors)


class KMeans(Adapter):
    def fit(self, X):
        centres = self.init.copy()
        for _ in range(self.max_iter):
            labels = nearest(centres, X, 1)[1][:, 0]
            counts = np.bincount(labels, minlength=len(centres))[:, None]
            sums = np.column_stack([np.bincount(labels, column, len(centres)) for column in X.T])
            np.divide(sums, counts, out=centres, where=counts > 0)
        self.cluster_centers_, self.n_iter_ = centres, self.max_iter
        return self


class DecisionTreeClassifier(Adapter):
    """A node is a label, or (column, threshold, left, right)."""

    def fit(self, X, y):
        self.root = self.grow(X, y, self.max_depth)
        return self

    def grow(self, X, y, depth):
        counts = np.bincount(y).astype(np.float64)
        if depth == 0 or counts.max() == len(y):
            return counts.argmax()
        cuts = []
        for column, values in enumerate(X.T.copy()):
            order = values.argsort()
            cuts.append((*best_cut(values[order], y[order], counts), column))
        entropy, threshold, column = min(cuts)
        if entropy == np.inf:
            return counts.argmax()
        left = X[:, column] <= threshold
        return column, threshold, *[self.grow(X[side], y[side], depth - 1) for side in (left, ~left)]

    def predict(self, X):
        labels = []
        for row in X:
            node = self.root
            while isinstance(node, tuple):
                column, threshold, left, right = node
                node = left if row[column] <= threshold else right
            labels.append(node)
        return np.array(labels)


class MLPClassifier(Adapter):
    def fit(self, X, y):
        rng = np.random.default_rng(self.random_state)
        self.layers = []
        for n_in, n_out in pairwise((X.shape[1], *self.hidden_layer_sizes, y.max() + 1)):
            weights = rng.uniform(-1, 1, (n_in + 1, n_out)) * np.sqrt(6 / (n_in + n_out))
            self.layers.append(Layer(weights.astype(np.float32)))
        rates = self.learning_rate_init, self.momentum
        for _ in range(self.max_iter):
            train_epoch(self.layers, X, y, rng.permutation(len(X)), self.batch_size, *rates)
        return self

    def predict(self, X):
        for layer in self.layers:
            scores = X @ layer.weights_array[1:] + layer.weights_array[0]
            X = np.maximum(scores, 0)
        return scores.argmax(axis=1)
