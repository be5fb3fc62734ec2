"""Fits the polynomials behind erf and the quick exp, and prints them as they stand in src/core/coefficients.ts."""

import mpmath
import numpy as np

mpmath.mp.dps = 50


def fit_rational(limit: float, numerator_terms: int, denominator_terms: int) -> tuple[np.ndarray, np.ndarray]:
    """erf(x) = x P(x^2) / Q(x^2) on [0, limit], by Lawson's reweighted least squares for minimax relative error."""
    x = limit * np.sin(np.linspace(1e-3, np.pi / 2, 4000))
    target = np.array([float(mpmath.erf(value)) for value in x]) / x
    powers = np.vander(x * x, max(numerator_terms, denominator_terms), increasing=True)
    upper, lower = powers[:, :numerator_terms], powers[:, :denominator_terms]
    system = np.hstack([upper, -target[:, None] * lower[:, 1:]])
    emphasis, denominator = np.ones_like(x), np.ones_like(x)
    for _ in range(200):
        weights = np.sqrt(emphasis) / (target * denominator)
        solution = np.linalg.lstsq(system * weights[:, None], target * weights, rcond=None)[0]
        p, q = solution[:numerator_terms], np.concatenate([[1], solution[numerator_terms:]])
        denominator = lower @ q
        error = np.abs(upper @ p / denominator / target - 1)
        emphasis *= error / (emphasis * error).mean()
    print(f"// rational: relative error {error.max():.1e}")
    return p, q


def fit_tail(terms: int) -> list[mpmath.mpf]:
    """erfc(x) exp(x^2) on [1, 6], as a polynomial in t = (x - 3) / (x + 3)."""

    def scaled_erfc(t: mpmath.mpf) -> mpmath.mpf:
        x = 3 * (1 + t) / (1 - t)
        return mpmath.erfc(x) * mpmath.exp(x * x)

    coefficients, error = mpmath.chebyfit(scaled_erfc, [-0.5, mpmath.mpf(1) / 3], terms, error=True)
    print(f"// tail: absolute error {float(error):.1e}")
    return coefficients[::-1]


def fit_exp(terms: int) -> np.ndarray:
    """exp(x) = 1 + x P(x) for |x| <= ln(2) / 2, by Lawson's reweighted least squares for minimax relative error."""
    x = np.log(2) / 2 * np.cos(np.pi * (np.arange(2000) + 0.5) / 2000)
    powers, target = x[:, None] ** np.arange(1, terms + 1) / np.exp(x)[:, None], -np.expm1(-x)
    weights = np.ones_like(x)
    for _ in range(200):
        coefficients = np.linalg.lstsq(powers * weights[:, None], target * weights)[0]
        errors = abs(powers @ coefficients - target)
        weights *= np.sqrt(errors / errors.max())
    print(f"// exp: relative error {errors.max():.1e}")
    return coefficients


if __name__ == "__main__":
    numerator, denominator = fit_rational(limit=4, numerator_terms=6, denominator_terms=6)
    for name, values in [("NUMERATOR", numerator), ("DENOMINATOR", denominator), ("TAIL", fit_tail(16))]:
        print(f"export const ERF_{name} = {[float(value) for value in values]};")
    print(f"export const FAST_EXP = {[float(value) for value in fit_exp(5)]};")
