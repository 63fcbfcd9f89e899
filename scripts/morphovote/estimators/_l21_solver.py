"""The multi-task selection problem: minimise ||Y - XW||_F^2 + lambda ||W||_2,1.

With alpha = lambda / 2, the optimum is W = diag(eta) X'R, where R = (I + X diag(eta) X')^-1 Y
and eta >= 0 minimises the smooth convex function <Y, R> + alpha^2 sum(eta). Newton's method on eta
takes a few steps even where coordinate descent stalls: at small lambda, with more features than
subjects and many near copies among them.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack
from sklearn.exceptions import ConvergenceWarning

GAP_TOLERANCE = 1e-8
MAX_ITERATIONS = 300
MAX_PIVOT_ITERATIONS = 6


@dataclass(frozen=True)
class Solution:
    """The non-zero rows of W."""

    features: np.ndarray  # (selected,)
    weights: np.ndarray  # (selected, tasks)
    gap: float  # the duality gap, as a fraction of the objective


class L21Path:
    """A warm-started solver for one X (subjects, features) and Y (subjects, tasks)."""

    def __init__(self, X: np.ndarray, Y: np.ndarray) -> None:
        if len(X) > X.shape[1] + Y.shape[1]:  # R of the QR keeps all inner products
            X, Y = np.hsplit(np.linalg.qr(np.hstack([X, Y]), mode="r"), [X.shape[1]])
        self._columns = np.ascontiguousarray(X.T, float)
        self._targets = np.asarray(Y, float)
        self.lambda_max = 2 * float(np.linalg.norm(self._columns @ Y, axis=1).max())
        self._fraction = 1.0
        self._active, self._eta = np.zeros(0, int), np.zeros(0)
        self._previous = 1.0, np.zeros(len(self._columns))

    def solve(self, fraction: float) -> Solution:
        """Solve at `fraction` x `lambda_max`, which is the smallest lambda that selects nothing."""
        if fraction <= 0:
            raise ValueError(f"The penalty fraction must be positive; got {fraction}.")
        if fraction >= 1 or self.lambda_max < 1e-10:
            return Solution(np.zeros(0, int), np.zeros((0, self._targets.shape[1])), 0.0)
        while True:
            next_fraction = max(fraction, self._fraction / 2)
            self._extrapolate_eta(next_fraction)
            solution = self._minimize_objective(next_fraction * self.lambda_max / 2)
            if next_fraction == fraction:
                return solution

    def _extrapolate_eta(self, fraction: float) -> None:
        """Warm-start eta, a row's norm over alpha. The norms are nearly linear in lambda."""
        norms = np.zeros(len(self._columns))
        norms[self._active] = self._eta * self._fraction
        last_fraction, last_norms = self._previous
        step_ratio = (fraction - self._fraction) / (self._fraction - last_fraction or np.inf)
        estimate = np.clip(norms + step_ratio * (norms - last_norms), norms / 4, norms * 4)
        self._previous = self._fraction, norms
        self._fraction, self._eta = fraction, estimate[self._active] / fraction

    def _minimize_objective(self, alpha: float) -> Solution:
        active, eta, damping = self._active, self._eta, 1e-2
        objective, factor, residual = self._evaluate_objective(self._columns[active], eta, alpha)
        for _ in range(MAX_ITERATIONS):
            correlations = self._columns @ residual
            norms = np.sqrt(np.einsum("ij,ij->i", correlations, correlations))
            penalty, scale = alpha * eta @ norms[active], min(1.0, alpha / norms.max())
            gap = self._compute_duality_gap(residual, penalty, scale)
            solution = Solution(active, eta[:, None] * correlations[active], gap)
            if gap <= GAP_TOLERANCE:
                break
            entering = _find_kkt_violators(norms, active, alpha)
            working = np.concatenate([active, entering])
            start = np.concatenate([eta, np.zeros(len(entering))])
            columns = self._columns[working]
            # Single precision halves a step's cost. It affects only the direction: the objective
            # and the gap stay in double precision.
            whitened = blas.strsm(1.0, factor, columns.T, lower=1)
            block = np.float32(correlations[working])
            hessian = blas.ssyrk(1.0, whitened, trans=1, lower=1).T  # upper triangle only
            hessian *= blas.sgemm(1.0, block, block, trans_b=1).T
            descent = (norms[working] ** 2 - alpha**2) / 2
            while damping < 1e8:
                trial, converged = _solve_bounded_step(hessian, descent, start, damping)
                nonzero = trial > 0
                evaluation = self._evaluate_objective(columns[nonzero], trial[nonzero], alpha)
                # Unconverged pivoting can return `start`, so it must decrease the objective.
                if evaluation[0] <= objective * (1 + (1e-13 if converged else -1e-13)):
                    active, eta, damping = working[nonzero], trial[nonzero], max(damping / 30, 1e-6)
                    objective, factor, residual = evaluation
                    break
                damping *= 10
        else:
            message = f"The L2,1 solver stopped at a duality gap of {gap:.1e} > {GAP_TOLERANCE}."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._active, self._eta = active, eta
        return solution

    def _evaluate_objective(
        self, columns: np.ndarray, eta: np.ndarray, alpha: float
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the smooth objective, the Cholesky factor of I + X diag(eta) X', and R."""
        scaled = columns * np.sqrt(eta)[:, None]
        system = scaled.T @ scaled
        system.flat[:: len(system) + 1] += 1
        factor, residual, _ = lapack.dposv(system.T, self._targets, lower=1, overwrite_a=1)
        return float(np.vdot(self._targets, residual) + alpha**2 * eta.sum()), factor, residual

    def _compute_duality_gap(self, residual: np.ndarray, penalty: float, scale: float) -> float:
        squares = np.vdot(residual, residual) / 2
        dual = scale * np.vdot(residual, self._targets) - scale**2 * squares
        return float(1 - dual / (squares + penalty))


def _find_kkt_violators(norms: np.ndarray, active: np.ndarray, alpha: float) -> np.ndarray:
    """Return a limited number of the inactive features that most violate optimality."""
    violates = norms > alpha
    violates[active] = False
    indices = np.flatnonzero(violates)
    return indices[np.argsort(-norms[indices], kind="stable")[: 10 + len(active) // 4]]


def _solve_bounded_step(
    hessian: np.ndarray, descent: np.ndarray, start: np.ndarray, damping: float
) -> tuple[np.ndarray, bool]:
    """Return the end of a damped Newton step under eta >= 0, and whether pivoting converged."""
    damped = hessian.copy()
    damped.flat[:: len(damped) + 1] *= 1 + damping
    free = np.ones(len(start), bool)
    for _ in range(MAX_PIVOT_ITERATIONS):
        step, indices = np.where(free, 0, -start).astype(np.float32), np.flatnonzero(free)
        if len(indices):
            block = damped if free.all() else damped.take(indices, 0).take(indices, 1)
            rhs = descent - blas.ssymv(1.0, damped.T, step, lower=1)
            is_copy = block is not damped
            step[indices] = lapack.sposv(block.T, rhs[indices], lower=1, overwrite_a=is_copy)[1]
        end = np.where(free, start + step, 0)
        is_released = blas.ssymv(1.0, damped.T, step, lower=1) < descent
        free, previous = np.where(free, end > 0, is_released), free
        if np.array_equal(free, previous):
            return end, True
    return np.maximum(end, 0), False
