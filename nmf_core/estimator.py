"""NMF as a scikit-learn transformer. Only this module needs scikit-learn."""

from dataclasses import replace
from inspect import Parameter, Signature
from numbers import Integral
from typing import Any, Self

import numpy as np

from nmf_core.dataset import Array, Dataset, as_dataset, as_matrix
from nmf_core.errors import InputError
from nmf_core.features import as_known, on_features
from nmf_core.methods import registry
from nmf_core.model.survey import mostly_negative
from nmf_core.options import non_negative
from nmf_core.run import fit
from nmf_core.tuning.scores import hidden_entries

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, validate_data
except ImportError as error:
    raise ImportError("nmf_core.estimator needs scikit-learn 1.6 or newer: pip install scikit-learn") from error

#: Every parameter after ``n_components``, with its default.
_DEFAULTS = {name: option.default for name, option in registry.options().items() if name not in ("rank", "seed")}
_DEFAULTS |= {"method": "hals", "random_state": None, "keep_run": False, "progress": False}
#: What takes the place of those of scikit-learn's parameters that this class lacks.
_INSTEAD = {
    "solver": 'method="hals" for "cd", or method="mu"',
    "beta_loss": 'loss="squared" or loss="kl"',
    "alpha_W": "weights_sparsity",
    "alpha_H": "bases_sparsity",
    "l1_ratio": "weights_sparsity and bases_sparsity",
    "verbose": "progress",
    "shuffle": "random_state for another start",
    "seed": "random_state",
    "rank": "n_components",
}


def _seed(random_state: Any) -> Any:
    if random_state is None or isinstance(random_state, Integral):
        return random_state or 0
    return check_random_state(random_state).randint(2**31)


def _checked(option: str, value: Any, name: str) -> Any:
    """An error then calls the option by the ``name`` that it has here."""
    return replace(registry.options()[option], name=name).checked(value)


class NMF(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """``X ≈ transform(X) @ components_``, both non-negative. NaN in X is missing, and slight negatives are fitted.

    Args:
        n_components: the rank. By default, the smaller side of X, up to 500.
        random_state: a seed or a ``RandomState``. None is seed 0, so a fit always repeats.
        keep_run: keep the whole :class:`nmf_core.Run`, and with it the training data, as ``run_``.
        **options: any of :func:`nmf_core.fit`, such as ``max_iter``, ``tol`` and ``method``, which here is "hals".

    Attributes:
        components_: (n_components, n_features): the bases, each of unit length.
        n_components_, n_iter_, converged_: the rank, the steps taken, and whether the run converged.
        reconstruction_err_: ‖X − WH‖, or for counts √(2 × the divergence), as in scikit-learn.
    """

    def __init__(self, n_components: int | str | None = "auto", **options: Any) -> None:
        for name in options.keys() - _DEFAULTS:
            raise TypeError(f"NMF has no parameter {name!r}. Use {_INSTEAD.get(name, 'an option of nmf_core.fit')}.")
        self.n_components = n_components
        for name, value in (_DEFAULTS | options).items():
            setattr(self, name, value)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _validated(self, X: Any, reset: bool) -> Any:
        numbers = [np.float64, np.float32]
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=numbers, ensure_all_finite="allow-nan")

    def fit(self, X: Any, y: Any = None, **start: Any) -> Self:
        """Learn the bases from X, (n_samples, n_features). ``y`` is not used."""
        self._fit(X, start)
        return self

    def fit_transform(self, X: Any, y: Any = None, **start: Any) -> Array:
        """The same as ``fit(X).transform(X)``."""
        return self._fit(X, start)

    def _fit(self, X: Any, start: dict[str, Any]) -> Array:
        if start:
            raise TypeError(f"A fit takes no {' or '.join(start)}. Give a start as NMF(init=(W, H)).")
        given, X, options = X, self._validated(X, reset=True), self.get_params(deep=False)
        if options["known"] is not None and hasattr(given, "iloc"):  # the fit itself sees no column names
            known, like = as_known(options["known"]), as_dataset(given.head(1).astype(float))
            options["known"] = Dataset(on_features(known, like), sample_names=known.sample_names)
        if mostly_negative(matrix := as_matrix(X, "The data")):
            raise InputError("Negative values in data make up about half of it, or more. Do not centre X before NMF.")
        rank, state, keep_run = (options.pop(name) for name in ("n_components", "random_state", "keep_run"))
        rank = min(*matrix.shape, registry.options()["rank"].limits[1]) if rank in (None, "auto") else rank
        options["init"] = "auto" if options["init"] is None else options["init"]
        run = fit(
            matrix,
            _checked("rank", rank, "n_components"),
            seed=_checked("seed", _seed(state), "random_state"),
            **options,
        )
        self.components_, self.n_components_, self._projection = run.bases.astype(X.dtype), rank, run.projection()
        self._learned = self.components_.copy()
        self.n_iter_, self.converged_, self.run_ = run.steps, run.converged, run if keep_run else None
        weights, problem = self._projection.weights(matrix), run.problem
        misfit = problem.error(weights[problem.samples].T / problem.scale, run.bases[:, problem.features])
        self.reconstruction_err_ = float(np.sqrt(max(misfit, 0)) * (1 if run.model.is_counts else problem.scale))
        return weights.astype(X.dtype, copy=False)

    def transform(self, X: Any) -> Array:
        """(n_samples, n_components): each sample's best weights on the bases."""
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        return self._weights(X).astype(X.dtype, copy=False)

    def _weights(self, X: Any) -> Array:
        """On ``components_`` as they are now, since people rescale, sort and drop them."""
        if np.array_equal(self.components_, self._learned):
            return self._projection.weights(X)
        bases = non_negative(self.components_, "components_")
        if bases.shape[1] != X.shape[1]:
            raise InputError(f"components_ has {bases.shape[1]} columns, but X has {X.shape[1]} features.")
        lengths = np.linalg.norm(bases, axis=1)
        return self._projection.onto(bases).weights(X) / np.where(lengths > 0, lengths, 1)

    def inverse_transform(self, X: Any) -> Array:
        """(n_samples, n_features): the samples that these weights stand for."""
        check_is_fitted(self)
        if (X := check_array(X, accept_sparse=True)).shape[1] != len(self.components_):
            raise InputError(
                f"The weights have {X.shape[1]} columns, but there are {len(self.components_)} components."
            )
        return X @ self.components_

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the relative error, in percent, on a tenth of X's entries, whose weights come from the other entries.

        The error on entries that were used always favours more components. This one does not, so a search can use it.
        """
        check_is_fitted(self)
        matrix = as_matrix(self._validated(X, reset=False), "The data")
        is_hidden = hidden_entries(matrix.shape)
        is_hidden.flat[0] |= not is_hidden.any()
        weights = self._weights(np.where(is_hidden, np.nan, matrix))
        misses = (matrix - weights @ self.components_)[is_hidden & ~np.isnan(matrix)]
        size = np.nanmean(matrix**2)  # of all entries, since the hidden ones of sparse data may all be zero
        return -100 * float(np.sqrt(np.mean(misses**2) / size)) if size and len(misses) else 0.0

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


# scikit-learn reads an estimator's parameters from this signature, and ours are declared once, in the registry.
NMF.__init__.__signature__ = Signature(  # type: ignore[attr-defined]
    [
        Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
        Parameter("n_components", Parameter.POSITIONAL_OR_KEYWORD, default="auto"),
        *(Parameter(name, Parameter.KEYWORD_ONLY, default=default) for name, default in _DEFAULTS.items()),
    ]
)
