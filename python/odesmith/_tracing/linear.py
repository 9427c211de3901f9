"""Linear algebra on traced values. None of it branches, so it has no pivots."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from odesmith import _core
from odesmith._tracing import arrays
from odesmith._tracing.arrays import holds_objects, plain, symbolic
from odesmith._tracing.scalars import Complex, refuse, traced_or

MAX_DIFFERENCED = 2000
MAX_EXPANDED = 6  # The work of a determinant's expansion doubles with each row.

_sqrt = arrays.elementwise(traced_or("sqrt", np.sqrt), 1)
_square = arrays.elementwise(lambda x: x.real * x.real + x.imag * x.imag, 1)


def dot(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return a * b
    if max(np.ndim(a), np.ndim(b)) > 2:
        return np.dot(symbolic(a), symbolic(b))
    return arrays.matmul(a, b)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = symbolic(x)
    is_vector = x.ndim == 1 or isinstance(axis, int)
    if ord is None or ord == (2 if is_vector else "fro"):
        return _sqrt(symbolic(_square(x)).sum(axis, keepdims))
    if not is_vector or ord not in (1, np.inf):
        refuse("it takes an uncommon norm")
    return (abs(x).sum if ord == 1 else abs(x).max)(axis, keepdims)


def variance(x: Any, axis: Any = None, ddof: int = 0) -> Any:
    x = symbolic(x)
    total = _square(x - x.mean(axis, True)).sum(axis)
    return total / (x.size // np.size(total) - ddof)


def deviation(x: Any, axis: Any = None, ddof: int = 0) -> Any:
    return _sqrt(variance(x, axis, ddof))


def gradient(x: Any, *spacing: Any, edge_order: Any = 1) -> Any:
    """It is linear, so NumPy's own gives its matrix."""
    x = symbolic(x)
    if x.ndim != 1 or len(x) > MAX_DIFFERENCED:
        refuse("it takes the gradient of a grid or of a long array")
    matrix = np.gradient(np.eye(len(x)), *plain(spacing), axis=0, edge_order=edge_order)
    return arrays.matmul(matrix, x)


def det(matrix: Any) -> Any:
    rows = _square_matrix(matrix).tolist()
    if len(rows) > MAX_EXPANDED:
        refuse("it takes a large determinant")

    @cache
    def minor(columns: tuple[int, ...]) -> Any:
        row = rows[len(rows) - len(columns)]
        if len(columns) == 1:
            return row[columns[0]]
        return sum(
            (-1) ** k * row[j] * minor(columns[:k] + columns[k + 1 :])
            for k, j in enumerate(columns)
        )

    return minor(tuple(range(len(rows))))


def _square_matrix(matrix: Any) -> Any:
    matrix = symbolic(matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        refuse("it solves with something other than one square matrix")
    return matrix


def solve(a: Any, b: Any) -> Any:
    """Modified Gram-Schmidt on [a b], which is stable (Bjorck, BIT 7 (1967) 1-21)."""
    if not holds_objects(numbers := plain(a)):
        return arrays.matmul(np.linalg.inv(numbers), symbolic(b))
    a, b = _square_matrix(a), symbolic(b)
    n = len(a)
    if n == 2:
        (p, q), (r, s) = a.tolist()
        return arrays.matmul(symbolic([[s, -q], [-r, p]]), b) / (p * s - q * r)
    if Complex in map(type, a.ravel().tolist()):
        refuse("it solves with a complex matrix")
    _core.require_room(2 * n**3)
    columns = np.concatenate([a, b.reshape(n, -1)], axis=1).view(arrays.Symbolic)
    shares = []
    for k in range(n):
        own, later = columns[:, k], columns[:, k + 1 :]
        shares.append(own @ later / (own @ own))
        later -= own[:, None] * shares[k]
    x = symbolic([share[n - k - 1 :] for k, share in enumerate(shares)])
    for k in reversed(range(n - 1)):
        x[k] = x[k] - shares[k][: n - k - 1] @ x[k + 1 :]
    return x.reshape(b.shape)


def inv(matrix: Any) -> Any:
    return solve(matrix, np.eye(len(matrix)))


class Sparse:
    """One of SciPy's sparse matrices, times a factor that may be traced."""

    __array_ufunc__ = None

    def __init__(self, matrix: Any, factor: Any = 1) -> None:
        self._matrix, self._factor = matrix, factor
        self.shape = matrix.shape

    @property
    def T(self) -> Sparse:
        return Sparse(self._matrix.T, self._factor)

    def __neg__(self) -> Sparse:
        return Sparse(self._matrix, -self._factor)

    def __matmul__(self, other: Any) -> Any:
        if type(other) is Sparse:
            return Sparse(self._matrix @ other._matrix, self._factor * other._factor)
        x, matrix = symbolic(other), self._matrix.tocsr()
        if len(x) != self.shape[1]:
            refuse("its shapes do not match")
        if x.ndim == 2:
            return symbolic([self @ column for column in x.T]).T
        if matrix.dtype.kind == "c":
            return self._factor * (Sparse(matrix.real) @ x + 1j * (Sparse(matrix.imag) @ x))
        if any(isinstance(item, Complex | complex) for item in x):
            return self @ x.real + 1j * (self @ x.imag)
        return self._factor * arrays.product(matrix, x)

    dot = __matmul__

    def __rmatmul__(self, other: Any) -> Any:
        return (self.T @ symbolic(other).T).T

    def __mul__(self, other: Any) -> Any:
        return self._times(other, self.__matmul__)

    def __rmul__(self, other: Any) -> Any:
        return self._times(other, self.__rmatmul__)

    def _times(self, other: Any, product: Any) -> Any:
        if type(other) is not Sparse and np.ndim(other) == 0:
            return Sparse(self._matrix, self._factor * other)
        if not type(self._matrix).__name__.endswith("_matrix"):
            refuse("it multiplies a sparse array by elements")
        return product(other)

    def __truediv__(self, other: Any) -> Sparse:
        return Sparse(self._matrix, self._factor / other)

    def __add__(self, other: Any) -> Sparse:
        if type(other) is not Sparse or holds_objects([self._factor, other._factor]):
            refuse("it adds a sparse matrix to something that varies")
        return Sparse(self._factor * self._matrix + other._factor * other._matrix)

    def __sub__(self, other: Sparse) -> Sparse:
        return self + -other
