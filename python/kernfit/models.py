"""A class for each model. Generated from the declarations by `scripts/develop`: do not edit."""

from typing import Any, ClassVar, Literal

from . import _capabilities, _tasks
from ._types import ByColumn, Values

__all__ = [  # noqa: RUF022, RUF100
    "AutoRegressor",
    "ConstantRegressor",
    "GaussianProcessRegressor",
    "GradientDescentRegressor",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KernelPCA",
    "KernelRegression",
    "KernelRidge",
    "LinearRegression",
    "PolynomialRegression",
    "QuantileRegressor",
    "Ridge",
    "SVC",
    "SVR",
]


class AutoRegressor(_tasks.Regressor):
    """Chooses, tunes and blends models by itself, and says what it chose.

    It tries the mean, linear and additive models, and kernel models with a learned scale for
    each column, with logarithms for skewed columns and for a skewed target. It keeps the blend
    with the lowest leave-one-out error, or a simpler model if the difference is noise. The
    model may store its training rows.

    Parameters
    ----------
    time_budget : a number (above 0), default=None
        The seconds that the fit may take. Without a budget, the result repeats exactly.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    calibrate : True or False, default=False
        Whether a regressor also fits five folds, to measure its error on new rows and to
        calibrate its prediction intervals. The shell does unless told `--no-calibrate`.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.
    device : "cpu" or "gpu", default="cpu"
        Where `auto` and the neighbour and kernel models compute their sums and searches. "gpu"
        is an error without a GPU and a build that has the feature.

    Attributes
    ----------
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.sin(X[:, 0]) + X[:, 1]
    >>> model = kernfit.AutoRegressor().fit(X, y)
    >>> model.predict([[0.5, 1.0], [2.0, 0.0]]).shape
    (2,)
    """

    _name = "auto"
    _defaults: ClassVar[dict[str, Any]] = {
        "time_budget": None,
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        time_budget: float | None = None,
        *,
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        calibrate: bool = False,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
        device: Literal["cpu", "gpu"] = "cpu",
    ) -> None:
        self.time_budget = time_budget
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit
        self.device = device


class ConstantRegressor(_capabilities.SeveralTargets, _tasks.Regressor):
    """Predicts the mean or the median of the target, whatever the features.

    It is the baseline: a model that does no better has learned nothing.

    Parameters
    ----------
    loss : "squared" or "absolute", default="squared"
        The error to make least: squared gives the mean, and absolute the median.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    calibrate : True or False, default=False
        Whether a regressor also fits five folds, to measure its error on new rows and to
        calibrate its prediction intervals. The shell does unless told `--no-calibrate`.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.

    Attributes
    ----------
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.sin(X[:, 0]) + X[:, 1]
    >>> model = kernfit.ConstantRegressor().fit(X, y)
    >>> model.predict([[0.5, 1.0], [2.0, 0.0]]).shape
    (2,)
    """

    _name = "constant"
    _defaults: ClassVar[dict[str, Any]] = {
        "loss": "squared",
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        loss: Literal["squared", "absolute"] = "squared",
        *,
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        calibrate: bool = False,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
    ) -> None:
        self.loss = loss
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit


class LinearRegression(_capabilities.Coefficients, _capabilities.Diagnostics, _capabilities.Interval, _capabilities.MeanInterval, _capabilities.PartialFit, _capabilities.SeveralTargets, _tasks.Regressor):
    """Fits a straight line or plane by least squares, with standard errors, tests and intervals.

    It raises its own precision when the columns are nearly dependent. Columns that are exactly
    dependent share their effect, and are named in a note.

    Parameters
    ----------
    fit_intercept : true or false, default=True
        Whether to fit a constant term. Without one the fit passes through zero.
    cov_type : "classical" or "hc3", default="classical"
        How to estimate standard errors: classical takes the noise to be alike in every row, and
        hc3 lets it vary.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    calibrate : True or False, default=False
        Whether a regressor also fits five folds, to measure its error on new rows and to
        calibrate its prediction intervals. The shell does unless told `--no-calibrate`.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.

    Attributes
    ----------
    coef_, intercept_
        The coefficients, in the columns' own units.
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.sin(X[:, 0]) + X[:, 1]
    >>> model = kernfit.LinearRegression().fit(X, y)
    >>> model.predict([[0.5, 1.0], [2.0, 0.0]]).shape
    (2,)
    """

    _name = "linear"
    _defaults: ClassVar[dict[str, Any]] = {
        "fit_intercept": True,
        "cov_type": "classical",
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        fit_intercept: bool = True,
        *,
        cov_type: Literal["classical", "hc3"] = "classical",
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        calibrate: bool = False,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.cov_type = cov_type
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit


class Ridge(_capabilities.Coefficients, _capabilities.Diagnostics, _capabilities.PartialFit, _capabilities.SeveralTargets, _tasks.Regressor):
    """Fits a line or plane by least squares, with a penalty that shrinks the coefficients.

    It predicts better than plain least squares when columns are many or nearly dependent. The
    penalty is chosen by exact leave-one-out error, and the intercept is not penalised.

    Parameters
    ----------
    alpha : "auto", a number (at least 0) or a list of them, default="auto"
        The penalty on the sum of squares of the scaled columns' coefficients, or candidates for
        it.
    fit_intercept : true or false, default=True
        Whether to fit a constant term. Without one the fit passes through zero.
    scale : "auto", "standard", "minmax" or "none", default="auto"
        How columns are scaled before they are penalised. Coefficients are reported in their own
        units.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    calibrate : True or False, default=False
        Whether a regressor also fits five folds, to measure its error on new rows and to
        calibrate its prediction intervals. The shell does unless told `--no-calibrate`.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.

    Attributes
    ----------
    alpha_
        The `alpha` that was used; it can be passed back.
    scale_
        The `scale` that was used; it can be passed back.
    coef_, intercept_
        The coefficients, in the columns' own units.
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.sin(X[:, 0]) + X[:, 1]
    >>> model = kernfit.Ridge().fit(X, y)
    >>> model.predict([[0.5, 1.0], [2.0, 0.0]]).shape
    (2,)
    """

    _name = "ridge"
    _defaults: ClassVar[dict[str, Any]] = {
        "alpha": "auto",
        "fit_intercept": True,
        "scale": "auto",
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        alpha: Literal["auto"] | float | Values[float] = "auto",
        *,
        fit_intercept: bool = True,
        scale: Literal["auto", "standard", "minmax", "none"] = "auto",
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        calibrate: bool = False,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.scale = scale
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit


class PolynomialRegression(_capabilities.Coefficients, _capabilities.Diagnostics, _capabilities.Interval, _capabilities.MeanInterval, _capabilities.PartialFit, _capabilities.SeveralTargets, _tasks.Regressor):
    """Fits a polynomial in one or more columns, choosing its degree by leave-one-out error.

    It is fitted in a stable basis, so offsets and high degrees cost no accuracy, and reported
    as the coefficients of plain powers. A polynomial may have at most 5,000 terms.

    Parameters
    ----------
    degree : "auto", a whole number (at least 1) or a list of them, default="auto"
        The highest total power in a term, or candidates for it. "auto" takes the lowest degree
        whose leave-one-out error is within a standard error of the best.
    interactions : true or false, default=True
        Whether terms may multiply different columns.
    alpha : a number (at least 0), default=0.0
        A ridge penalty on the coefficients of the scaled columns' powers. With one, there are
        no standard errors or intervals.
    fit_intercept : true or false, default=True
        Whether to fit a constant term. Without one the fit passes through zero.
    scale : "auto", "standard", "minmax" or "none", default="auto"
        How columns are scaled before their powers are penalised. It matters only with `alpha`.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    calibrate : True or False, default=False
        Whether a regressor also fits five folds, to measure its error on new rows and to
        calibrate its prediction intervals. The shell does unless told `--no-calibrate`.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.

    Attributes
    ----------
    degree_
        The `degree` that was used; it can be passed back.
    scale_
        The `scale` that was used; it can be passed back.
    coef_, intercept_
        The coefficients, in the columns' own units.
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.sin(X[:, 0]) + X[:, 1]
    >>> model = kernfit.PolynomialRegression().fit(X, y)
    >>> model.predict([[0.5, 1.0], [2.0, 0.0]]).shape
    (2,)
    """

    _name = "polynomial"
    _defaults: ClassVar[dict[str, Any]] = {
        "degree": "auto",
        "interactions": True,
        "alpha": 0.0,
        "fit_intercept": True,
        "scale": "auto",
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        degree: Literal["auto"] | int | Values[int] = "auto",
        *,
        interactions: bool = True,
        alpha: float = 0.0,
        fit_intercept: bool = True,
        scale: Literal["auto", "standard", "minmax", "none"] = "auto",
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        calibrate: bool = False,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
    ) -> None:
        self.degree = degree
        self.interactions = interactions
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.scale = scale
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit


class QuantileRegressor(_capabilities.Coefficients, _tasks.Regressor):
    """Fits the line or plane of least absolute errors, or of any other quantile, exactly.

    Outlying targets do not pull it. Several quantiles can be fitted together, and their
    predictions never cross.

    Parameters
    ----------
    quantile : a number (above 0 and below 1) or a list of them, default=0.5
        The share of the targets that should lie below the prediction, or a list of such shares.
        0.5 gives the least absolute errors.
    fit_intercept : true or false, default=True
        Whether to fit a constant term. Without one the fit passes through zero.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    calibrate : True or False, default=False
        Whether a regressor also fits five folds, to measure its error on new rows and to
        calibrate its prediction intervals. The shell does unless told `--no-calibrate`.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.

    Attributes
    ----------
    coef_, intercept_
        The coefficients, in the columns' own units.
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.sin(X[:, 0]) + X[:, 1]
    >>> model = kernfit.QuantileRegressor().fit(X, y)
    >>> model.predict([[0.5, 1.0], [2.0, 0.0]]).shape
    (2,)
    """

    _name = "quantile"
    _defaults: ClassVar[dict[str, Any]] = {
        "quantile": 0.5,
        "fit_intercept": True,
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        quantile: float | Values[float] = 0.5,
        *,
        fit_intercept: bool = True,
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        calibrate: bool = False,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
    ) -> None:
        self.quantile = quantile
        self.fit_intercept = fit_intercept
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit


class GradientDescentRegressor(_capabilities.Coefficients, _capabilities.PartialFit, _tasks.Regressor):
    """Fits a line or plane by batch, mini-batch or stochastic gradient descent.

    It standardises the columns and the target itself, uses momentum, and stops when the
    gradient shows that it is at the optimum. The linear and quantile models reach the same
    answers exactly.

    Parameters
    ----------
    loss : "squared" or "absolute", default="squared"
        The error to make least: squared aims at the mean, and absolute at the median.
    learning_rate : "auto" or a number (above 0), default="auto"
        The step on standardised columns, for half the mean squared error. For the absolute
        error it is only the first step, and adapts.
    batch_size : a whole number (at least 1), default=None
        The rows in each step: 1 for stochastic descent. Without it, every step uses all the
        rows.
    max_iter : a whole number (at least 1), default=20000
        The most iterations, each worth one pass over the rows.
    tol : a number (above 0), default=1e-06
        When to stop: the gradient's length relative to the root mean squared error, or for the
        absolute error, roughly the share of it that could still be saved.
    fit_intercept : true or false, default=True
        Whether to fit a constant term. Without one the fit passes through zero.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    calibrate : True or False, default=False
        Whether a regressor also fits five folds, to measure its error on new rows and to
        calibrate its prediction intervals. The shell does unless told `--no-calibrate`.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.

    Attributes
    ----------
    learning_rate_
        The `learning_rate` that was used; it can be passed back.
    coef_, intercept_
        The coefficients, in the columns' own units.
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.sin(X[:, 0]) + X[:, 1]
    >>> model = kernfit.GradientDescentRegressor().fit(X, y)
    >>> model.predict([[0.5, 1.0], [2.0, 0.0]]).shape
    (2,)
    """

    _name = "descent"
    _defaults: ClassVar[dict[str, Any]] = {
        "loss": "squared",
        "learning_rate": "auto",
        "batch_size": None,
        "max_iter": 20000,
        "tol": 1e-06,
        "fit_intercept": True,
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        loss: Literal["squared", "absolute"] = "squared",
        *,
        learning_rate: Literal["auto"] | float = "auto",
        batch_size: int | None = None,
        max_iter: int = 20000,
        tol: float = 1e-06,
        fit_intercept: bool = True,
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        calibrate: bool = False,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
    ) -> None:
        self.loss = loss
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit


class KNeighborsRegressor(_capabilities.Neighbors, _capabilities.SeveralTargets, _tasks.Regressor):
    """Predicts from the targets of the nearest training rows.

    The search is exact. Rows tied at the k-th distance share the remaining weight, so their
    order never matters. The model stores its training rows.

    Parameters
    ----------
    n_neighbors : "auto", a whole number (at least 1) or a list of them, default="auto"
        How many of the nearest rows make a prediction. Left to itself, or given candidates, the
        model takes the number with the lowest leave-one-out error.
    weights : "uniform", "distance" or "auto", default="uniform"
        Whether neighbours count alike, or by one over their distance.
    aggregate : "mean" or "median", default="mean"
        Whether the prediction is the neighbours' mean or their median.
    metric : "euclidean" or "manhattan", default="euclidean"
        How the distance between rows is measured.
    scale : "auto", "standard", "minmax", "none" or "learned", default="auto"
        How columns are scaled before distances are taken. Indicators of categories are left as
        they are, unless the scales are learned from the target.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    calibrate : True or False, default=False
        Whether a regressor also fits five folds, to measure its error on new rows and to
        calibrate its prediction intervals. The shell does unless told `--no-calibrate`.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.
    device : "cpu" or "gpu", default="cpu"
        Where `auto` and the neighbour and kernel models compute their sums and searches. "gpu"
        is an error without a GPU and a build that has the feature.

    Attributes
    ----------
    n_neighbors_
        The `n_neighbors` that was used; it can be passed back.
    scale_
        The `scale` that was used; it can be passed back.
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.sin(X[:, 0]) + X[:, 1]
    >>> model = kernfit.KNeighborsRegressor().fit(X, y)
    >>> model.predict([[0.5, 1.0], [2.0, 0.0]]).shape
    (2,)
    """

    _name = "knn"
    _defaults: ClassVar[dict[str, Any]] = {
        "n_neighbors": "auto",
        "weights": "uniform",
        "aggregate": "mean",
        "metric": "euclidean",
        "scale": "auto",
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        n_neighbors: Literal["auto"] | int | Values[int] = "auto",
        *,
        weights: Literal["uniform", "distance", "auto"] = "uniform",
        aggregate: Literal["mean", "median"] = "mean",
        metric: Literal["euclidean", "manhattan"] = "euclidean",
        scale: Literal["auto", "standard", "minmax", "none", "learned"] = "auto",
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        calibrate: bool = False,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
        device: Literal["cpu", "gpu"] = "cpu",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.aggregate = aggregate
        self.metric = metric
        self.scale = scale
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit
        self.device = device


class KNeighborsClassifier(_capabilities.Probability, _capabilities.Neighbors, _tasks.Classifier):
    """Predicts the commonest class among the nearest training rows, and each class's probability.

    The search is exact. Rows tied at the k-th distance share the remaining weight, and a tied
    vote goes to the class that sorts first. The model stores its training rows.

    Parameters
    ----------
    n_neighbors : "auto", a whole number (at least 1) or a list of them, default="auto"
        How many of the nearest rows vote. Left to itself, or given candidates, the model takes
        the number whose probabilities have the lowest leave-one-out squared error.
    weights : "uniform", "distance" or "auto", default="uniform"
        Whether neighbours count alike, or by one over their distance.
    metric : "euclidean" or "manhattan", default="euclidean"
        How the distance between rows is measured.
    scale : "auto", "standard", "minmax", "none" or "learned", default="auto"
        How columns are scaled before distances are taken. Indicators of categories are left as
        they are, unless the scales are learned from the target.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.
    device : "cpu" or "gpu", default="cpu"
        Where `auto` and the neighbour and kernel models compute their sums and searches. "gpu"
        is an error without a GPU and a build that has the feature.

    Attributes
    ----------
    n_neighbors_
        The `n_neighbors` that was used; it can be passed back.
    scale_
        The `scale` that was used; it can be passed back.
    classes_ : ndarray
        The labels, sorted.
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.where(X[:, 0] > 0, "east", "west")
    >>> model = kernfit.KNeighborsClassifier().fit(X, y)
    >>> model.predict([[1.5, 0.0], [-1.5, 0.0]]).tolist()
    ['east', 'west']
    """

    _name = "knn-classifier"
    _defaults: ClassVar[dict[str, Any]] = {
        "n_neighbors": "auto",
        "weights": "uniform",
        "metric": "euclidean",
        "scale": "auto",
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        n_neighbors: Literal["auto"] | int | Values[int] = "auto",
        *,
        weights: Literal["uniform", "distance", "auto"] = "uniform",
        metric: Literal["euclidean", "manhattan"] = "euclidean",
        scale: Literal["auto", "standard", "minmax", "none", "learned"] = "auto",
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
        device: Literal["cpu", "gpu"] = "cpu",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.metric = metric
        self.scale = scale
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit
        self.device = device


class KernelRegression(_capabilities.Slope, _capabilities.SeveralTargets, _tasks.Regressor):
    """Predicts a weighted mean of the training targets, near rows counting most, or a local line
    or quadratic.

    Left to itself, it learns a bandwidth for each column by leave-one-out error, and so smooths
    away columns that do not matter. The model stores its training rows.

    Parameters
    ----------
    bandwidth : "auto", a number (above 0), a list of them or one for each column, default="auto"
        How far a row's weight reaches: the Gaussian's deviation, or a compact kernel's radius.
        One for each column is in that column's own units. So is a single number if there is one
        column; with several it needs an explicit scale.
    degree : a whole number (at least 0 and at most 2), default=0
        The degree of the local polynomial: 0 for a weighted mean (Nadaraya-Watson), 1 for a
        line, which does better at edges, or 2 for a quadratic. Degrees 1 and 2 also give
        slopes.
    kernel : "gaussian", "rbf", "laplace", "matern32", "matern52", "epanechnikov", "tricube" or "uniform", default="gaussian"
        How a row's weight falls with its distance.
    tol : a number (at least 0 and below 1), default=1e-09
        The most error that approximation may add to a prediction, as a part of the target's
        range. At 0, every sum is taken directly.
    gamma : "auto", a number (above 0) or a list of them, default=None
        The Gaussian kernel's width as 1/(2 bandwidth²), after scaling, in place of a bandwidth.
    scale : "auto", "standard", "minmax" or "none", default="auto"
        How columns are scaled before distances are taken. Indicators of categories are left as
        they are.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    calibrate : True or False, default=False
        Whether a regressor also fits five folds, to measure its error on new rows and to
        calibrate its prediction intervals. The shell does unless told `--no-calibrate`.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.
    device : "cpu" or "gpu", default="cpu"
        Where `auto` and the neighbour and kernel models compute their sums and searches. "gpu"
        is an error without a GPU and a build that has the feature.

    Attributes
    ----------
    bandwidth_
        The `bandwidth` that was used; it can be passed back.
    scale_
        The `scale` that was used; it can be passed back.
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.sin(X[:, 0]) + X[:, 1]
    >>> model = kernfit.KernelRegression().fit(X, y)
    >>> model.predict([[0.5, 1.0], [2.0, 0.0]]).shape
    (2,)
    """

    _name = "kernel"
    _defaults: ClassVar[dict[str, Any]] = {
        "bandwidth": "auto",
        "degree": 0,
        "kernel": "gaussian",
        "tol": 1e-09,
        "gamma": None,
        "scale": "auto",
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        bandwidth: Literal["auto"] | float | Values[float] | ByColumn[float] = "auto",
        *,
        degree: int = 0,
        kernel: Literal["gaussian", "rbf", "laplace", "matern32", "matern52", "epanechnikov", "tricube", "uniform"] = "gaussian",
        tol: float = 1e-09,
        gamma: Literal["auto"] | float | Values[float] | None = None,
        scale: Literal["auto", "standard", "minmax", "none"] = "auto",
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        calibrate: bool = False,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
        device: Literal["cpu", "gpu"] = "cpu",
    ) -> None:
        self.bandwidth = bandwidth
        self.degree = degree
        self.kernel = kernel
        self.tol = tol
        self.gamma = gamma
        self.scale = scale
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit
        self.device = device


class KernelRidge(_capabilities.SeveralTargets, _tasks.Regressor):
    """Fits a smooth surface as a penalised sum of kernels, one at each training row.

    Left to itself, it learns a bandwidth for each column by marginal likelihood, and then the
    penalty by leave-one-out error. Past 10,000 distinct rows it approximates, and says so.

    Parameters
    ----------
    alpha : "auto", a number (at least 0) or a list of them, default="auto"
        The penalty on the size of the fitted function. Left to itself, or given candidates, the
        model takes the one with the lowest leave-one-out error.
    kernel : "gaussian", "rbf", "laplace", "matern32", "matern52", "linear", "polynomial" or "precomputed", default="gaussian"
        How alike two rows are: a function of their distance, a power of their dot product, or
        values given in place of the columns, one for each training row.
    bandwidth : "auto", a number (above 0), a list of them or one for each column, default="auto"
        The distance over which similarity fades. One for each column is in that column's own
        units. So is a single number if there is one column; with several it needs an explicit
        scale.
    gamma : "auto", a number (above 0) or a list of them, default=None
        After scaling, the Gaussian kernel's width as 1/(2 bandwidth²), in place of a bandwidth;
        or what the polynomial kernel multiplies the dot product by, 1 if not given.
    degree : a whole number (at least 1 and at most 30), default=2
        The polynomial kernel's degree.
    coef0 : a number (at least 0), default=1.0
        What the polynomial kernel adds to the dot product.
    scale : "auto", "standard", "minmax" or "none", default="auto"
        How columns are scaled before the kernel sees them. Indicators of categories are left as
        they are.
    fit_intercept : true or false, default=True
        Whether the target is centred, so that far from the training rows the prediction is its
        mean, not 0.
    solver : "auto", "exact", "nystrom" or "local", default="auto"
        Whether to solve exactly, in the span of some landmark rows (Nyström), or on overlapping
        local cells. Left to itself, it is exact up to 10,000 distinct rows (20,000 if nothing
        is tuned), and then takes the approximation that validates better.
    rank : a whole number (at least 1), default=None
        The number of landmark rows of the Nyström solver, 1,000 if not given.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    calibrate : True or False, default=False
        Whether a regressor also fits five folds, to measure its error on new rows and to
        calibrate its prediction intervals. The shell does unless told `--no-calibrate`.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.
    device : "cpu" or "gpu", default="cpu"
        Where `auto` and the neighbour and kernel models compute their sums and searches. "gpu"
        is an error without a GPU and a build that has the feature.

    Attributes
    ----------
    alpha_
        The `alpha` that was used; it can be passed back.
    bandwidth_
        The `bandwidth` that was used; it can be passed back.
    scale_
        The `scale` that was used; it can be passed back.
    solver_
        The `solver` that was used; it can be passed back.
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.sin(X[:, 0]) + X[:, 1]
    >>> model = kernfit.KernelRidge().fit(X, y)
    >>> model.predict([[0.5, 1.0], [2.0, 0.0]]).shape
    (2,)
    """

    _name = "kernel-ridge"
    _defaults: ClassVar[dict[str, Any]] = {
        "alpha": "auto",
        "kernel": "gaussian",
        "bandwidth": "auto",
        "gamma": None,
        "degree": 2,
        "coef0": 1.0,
        "scale": "auto",
        "fit_intercept": True,
        "solver": "auto",
        "rank": None,
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        alpha: Literal["auto"] | float | Values[float] = "auto",
        *,
        kernel: Literal["gaussian", "rbf", "laplace", "matern32", "matern52", "linear", "polynomial", "precomputed"] = "gaussian",
        bandwidth: Literal["auto"] | float | Values[float] | ByColumn[float] = "auto",
        gamma: Literal["auto"] | float | Values[float] | None = None,
        degree: int = 2,
        coef0: float = 1.0,
        scale: Literal["auto", "standard", "minmax", "none"] = "auto",
        fit_intercept: bool = True,
        solver: Literal["auto", "exact", "nystrom", "local"] = "auto",
        rank: int | None = None,
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        calibrate: bool = False,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
        device: Literal["cpu", "gpu"] = "cpu",
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.scale = scale
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.rank = rank
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit
        self.device = device


class GaussianProcessRegressor(_capabilities.Interval, _capabilities.MeanInterval, _capabilities.Deviation, _capabilities.Samples, _tasks.Regressor):
    """Fits a smooth surface and says how sure it is at each point.

    Left to itself, it learns a bandwidth for each column, the amplitude and the noise by
    marginal likelihood. Deviations and samples leave the noise out; intervals include it. Past
    10,000 distinct rows it approximates, and says so.

    Parameters
    ----------
    amplitude : "auto", a number (above 0) or a list of them, default="auto"
        The variance of the function, in the target's units squared. Left to itself, or given
        candidates, the model takes the most likely.
    noise : "auto", a number (at least 0) or a list of them, default="auto"
        The variance of the noise in a row of weight 1, in the target's units squared. Left to
        itself, or given candidates, the model takes the most likely.
    kernel : "gaussian", "rbf", "laplace", "matern32", "matern52", "linear", "polynomial" or "precomputed", default="gaussian"
        How alike two rows are: a function of their distance, a power of their dot product, or
        values given in place of the columns, one for each training row.
    bandwidth : "auto", a number (above 0), a list of them or one for each column, default="auto"
        The distance over which similarity fades. One for each column is in that column's own
        units. So is a single number if there is one column; with several it needs an explicit
        scale.
    gamma : "auto", a number (above 0) or a list of them, default=None
        After scaling, the Gaussian kernel's width as 1/(2 bandwidth²), in place of a bandwidth;
        or what the polynomial kernel multiplies the dot product by, 1 if not given.
    degree : a whole number (at least 1 and at most 30), default=2
        The polynomial kernel's degree.
    coef0 : a number (at least 0), default=1.0
        What the polynomial kernel adds to the dot product.
    scale : "auto", "standard", "minmax" or "none", default="auto"
        How columns are scaled before the kernel sees them. Indicators of categories are left as
        they are.
    fit_intercept : true or false, default=True
        Whether the target is centred, so that far from the training rows the prediction is its
        mean, not 0.
    solver : "auto", "exact", "nystrom" or "local", default="auto"
        Whether to solve exactly, in the span of some landmark rows (Nyström), or on overlapping
        local cells. Left to itself, it is exact up to 10,000 distinct rows (20,000 if nothing
        is tuned), and then takes the approximation that validates better.
    rank : a whole number (at least 1), default=None
        The number of landmark rows of the Nyström solver, 1,000 if not given.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    calibrate : True or False, default=False
        Whether a regressor also fits five folds, to measure its error on new rows and to
        calibrate its prediction intervals. The shell does unless told `--no-calibrate`.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.
    device : "cpu" or "gpu", default="cpu"
        Where `auto` and the neighbour and kernel models compute their sums and searches. "gpu"
        is an error without a GPU and a build that has the feature.

    Attributes
    ----------
    amplitude_
        The `amplitude` that was used; it can be passed back.
    noise_
        The `noise` that was used; it can be passed back.
    bandwidth_
        The `bandwidth` that was used; it can be passed back.
    scale_
        The `scale` that was used; it can be passed back.
    solver_
        The `solver` that was used; it can be passed back.
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.sin(X[:, 0]) + X[:, 1]
    >>> model = kernfit.GaussianProcessRegressor().fit(X, y)
    >>> model.predict([[0.5, 1.0], [2.0, 0.0]]).shape
    (2,)
    """

    _name = "gp"
    _defaults: ClassVar[dict[str, Any]] = {
        "amplitude": "auto",
        "noise": "auto",
        "kernel": "gaussian",
        "bandwidth": "auto",
        "gamma": None,
        "degree": 2,
        "coef0": 1.0,
        "scale": "auto",
        "fit_intercept": True,
        "solver": "auto",
        "rank": None,
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        amplitude: Literal["auto"] | float | Values[float] = "auto",
        *,
        noise: Literal["auto"] | float | Values[float] = "auto",
        kernel: Literal["gaussian", "rbf", "laplace", "matern32", "matern52", "linear", "polynomial", "precomputed"] = "gaussian",
        bandwidth: Literal["auto"] | float | Values[float] | ByColumn[float] = "auto",
        gamma: Literal["auto"] | float | Values[float] | None = None,
        degree: int = 2,
        coef0: float = 1.0,
        scale: Literal["auto", "standard", "minmax", "none"] = "auto",
        fit_intercept: bool = True,
        solver: Literal["auto", "exact", "nystrom", "local"] = "auto",
        rank: int | None = None,
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        calibrate: bool = False,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
        device: Literal["cpu", "gpu"] = "cpu",
    ) -> None:
        self.amplitude = amplitude
        self.noise = noise
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.scale = scale
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.rank = rank
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit
        self.device = device


class SVR(_tasks.Regressor):
    """Fits a kernel function that ignores errors within epsilon and counts larger ones by their
    size.

    Outliers therefore pull on it less than on least squares, and only the rows on or outside
    the tube, the support rows, are stored. Left to itself, it chooses the bandwidth, C and
    epsilon by cross-validation on a sample of the rows.

    Parameters
    ----------
    kernel : "gaussian", "rbf", "laplace", "matern32", "matern52", "linear", "polynomial" or "precomputed", default="gaussian"
        How alike two rows are: a function of their distance, a power of their dot product, or
        values given in place of the columns, one for each training row.
    bandwidth : "auto", a number (above 0), a list of them or one for each column, default="auto"
        The distance over which similarity fades. One for each column is in that column's own
        units. So is a single number if there is one column; with several it needs an explicit
        scale.
    gamma : "auto", a number (above 0) or a list of them, default=None
        After scaling, the Gaussian kernel's width as 1/(2 bandwidth²), in place of a bandwidth;
        or what the polynomial kernel multiplies the dot product by, 1 if not given.
    degree : a whole number (at least 1 and at most 30), default=2
        The polynomial kernel's degree.
    coef0 : a number (at least 0), default=1.0
        What the polynomial kernel adds to the dot product.
    scale : "auto", "standard", "minmax" or "none", default="auto"
        How columns are scaled before the kernel sees them. Indicators of categories are left as
        they are.
    C : "auto", a number (above 0) or a list of them, default="auto"
        The cost of an error beyond epsilon, in the target's units. A higher one follows the
        rows more closely.
    epsilon : "auto", a number (at least 0) or a list of them, default="auto"
        The size of error that costs nothing, in the target's units.
    tol : a number (above 0 and below 1), default=0.001
        The most that the conditions for an optimum may be violated, as a part of the target's
        spread.
    max_iter : a whole number (at least 1), default=None
        The most steps of the solver, after which it stops with a note. If not given, 10 million
        or 200 for each row, whichever is more.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    calibrate : True or False, default=False
        Whether a regressor also fits five folds, to measure its error on new rows and to
        calibrate its prediction intervals. The shell does unless told `--no-calibrate`.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.
    device : "cpu" or "gpu", default="cpu"
        Where `auto` and the neighbour and kernel models compute their sums and searches. "gpu"
        is an error without a GPU and a build that has the feature.

    Attributes
    ----------
    bandwidth_
        The `bandwidth` that was used; it can be passed back.
    scale_
        The `scale` that was used; it can be passed back.
    C_
        The `C` that was used; it can be passed back.
    epsilon_
        The `epsilon` that was used; it can be passed back.
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.sin(X[:, 0]) + X[:, 1]
    >>> model = kernfit.SVR().fit(X, y)
    >>> model.predict([[0.5, 1.0], [2.0, 0.0]]).shape
    (2,)
    """

    _name = "svr"
    _defaults: ClassVar[dict[str, Any]] = {
        "kernel": "gaussian",
        "bandwidth": "auto",
        "gamma": None,
        "degree": 2,
        "coef0": 1.0,
        "scale": "auto",
        "C": "auto",
        "epsilon": "auto",
        "tol": 0.001,
        "max_iter": None,
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        kernel: Literal["gaussian", "rbf", "laplace", "matern32", "matern52", "linear", "polynomial", "precomputed"] = "gaussian",
        *,
        bandwidth: Literal["auto"] | float | Values[float] | ByColumn[float] = "auto",
        gamma: Literal["auto"] | float | Values[float] | None = None,
        degree: int = 2,
        coef0: float = 1.0,
        scale: Literal["auto", "standard", "minmax", "none"] = "auto",
        C: Literal["auto"] | float | Values[float] = "auto",
        epsilon: Literal["auto"] | float | Values[float] = "auto",
        tol: float = 0.001,
        max_iter: int | None = None,
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        calibrate: bool = False,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
        device: Literal["cpu", "gpu"] = "cpu",
    ) -> None:
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.scale = scale
        self.C = C
        self.epsilon = epsilon
        self.tol = tol
        self.max_iter = max_iter
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit
        self.device = device


class SVC(_capabilities.Decision, _tasks.Classifier):
    """Separates classes by the widest margin that a kernel allows.

    With more than two classes, a machine is fitted for each pair and they vote; a tie goes to
    the class that sorts first. Left to itself, it chooses the bandwidth and C by cross-
    validation on a sample of the rows.

    Parameters
    ----------
    kernel : "gaussian", "rbf", "laplace", "matern32", "matern52", "linear", "polynomial" or "precomputed", default="gaussian"
        How alike two rows are: a function of their distance, a power of their dot product, or
        values given in place of the columns, one for each training row.
    bandwidth : "auto", a number (above 0), a list of them or one for each column, default="auto"
        The distance over which similarity fades. One for each column is in that column's own
        units. So is a single number if there is one column; with several it needs an explicit
        scale.
    gamma : "auto", a number (above 0) or a list of them, default=None
        After scaling, the Gaussian kernel's width as 1/(2 bandwidth²), in place of a bandwidth;
        or what the polynomial kernel multiplies the dot product by, 1 if not given.
    degree : a whole number (at least 1 and at most 30), default=2
        The polynomial kernel's degree.
    coef0 : a number (at least 0), default=1.0
        What the polynomial kernel adds to the dot product.
    scale : "auto", "standard", "minmax" or "none", default="auto"
        How columns are scaled before the kernel sees them. Indicators of categories are left as
        they are.
    C : "auto", a number (above 0) or a list of them, default="auto"
        The cost of a row inside the margin or beyond it. A higher one follows the rows more
        closely.
    tol : a number (above 0 and below 1), default=0.001
        The most that the conditions for an optimum may be violated, as a part of the margin.
    max_iter : a whole number (at least 1), default=None
        The most steps of the solver for a pair of classes, after which it stops with a note. If
        not given, 10 million or 200 for each row, whichever is more.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.
    device : "cpu" or "gpu", default="cpu"
        Where `auto` and the neighbour and kernel models compute their sums and searches. "gpu"
        is an error without a GPU and a build that has the feature.

    Attributes
    ----------
    bandwidth_
        The `bandwidth` that was used; it can be passed back.
    scale_
        The `scale` that was used; it can be passed back.
    C_
        The `C` that was used; it can be passed back.
    classes_ : ndarray
        The labels, sorted.
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.where(X[:, 0] > 0, "east", "west")
    >>> model = kernfit.SVC().fit(X, y)
    >>> model.predict([[1.5, 0.0], [-1.5, 0.0]]).tolist()
    ['east', 'west']
    """

    _name = "svc"
    _defaults: ClassVar[dict[str, Any]] = {
        "kernel": "gaussian",
        "bandwidth": "auto",
        "gamma": None,
        "degree": 2,
        "coef0": 1.0,
        "scale": "auto",
        "C": "auto",
        "tol": 0.001,
        "max_iter": None,
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        kernel: Literal["gaussian", "rbf", "laplace", "matern32", "matern52", "linear", "polynomial", "precomputed"] = "gaussian",
        *,
        bandwidth: Literal["auto"] | float | Values[float] | ByColumn[float] = "auto",
        gamma: Literal["auto"] | float | Values[float] | None = None,
        degree: int = 2,
        coef0: float = 1.0,
        scale: Literal["auto", "standard", "minmax", "none"] = "auto",
        C: Literal["auto"] | float | Values[float] = "auto",
        tol: float = 0.001,
        max_iter: int | None = None,
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
        device: Literal["cpu", "gpu"] = "cpu",
    ) -> None:
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.scale = scale
        self.C = C
        self.tol = tol
        self.max_iter = max_iter
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit
        self.device = device


class KernelPCA(_tasks.Transformer):
    """Maps rows to the directions in which they vary most, as a kernel sees them.

    It takes no target. Each component has the sign that makes its largest score among the
    training rows positive. Left to itself, the bandwidth is the root of the scaled columns'
    total variance. The model stores its training rows.

    Parameters
    ----------
    n_components : a whole number (at least 1), default=2
        How many components to keep.
    kernel : "gaussian", "rbf", "laplace", "matern32", "matern52", "linear", "polynomial" or "precomputed", default="gaussian"
        How alike two rows are: a function of their distance, a power of their dot product, or
        values given in place of the columns, one for each training row.
    bandwidth : "auto", a number (above 0), a list of them or one for each column, default="auto"
        The distance over which similarity fades. One for each column is in that column's own
        units. So is a single number if there is one column; with several it needs an explicit
        scale.
    gamma : "auto", a number (above 0) or a list of them, default=None
        After scaling, the Gaussian kernel's width as 1/(2 bandwidth²), in place of a bandwidth;
        or what the polynomial kernel multiplies the dot product by, 1 if not given.
    degree : a whole number (at least 1 and at most 30), default=2
        The polynomial kernel's degree.
    coef0 : a number (at least 0), default=1.0
        What the polynomial kernel adds to the dot product.
    scale : "auto", "standard", "minmax" or "none", default="auto"
        How columns are scaled before the kernel sees them. Indicators of categories are left as
        they are.
    missing : "impute", "drop" or "error", default="impute"
        What to do with a missing number: use the column's mean and mark the row with an
        indicator, drop the row, or stop with an error.
    categorical : a list of columns, default=None
        Columns to treat as categories even though they hold numeric codes, or text that seldom
        repeats.
    ordinal : a list of levels for each column, default=None
        Categories that have an order: for each such column, its levels from lowest to highest.
    weight_type : "precision" or "frequency", default="precision"
        Whether weights give each row's precision, or count its repeats. Only standard errors
        differ.
    random_state : a whole number (at least 0), default=0
        The seed for shuffling and sampling.
    n_jobs : a whole number, default=None
        The most threads to use. By default all cores, or a pool worker's share of them.
    memory_limit : bytes, or a size such as "4GB", default=None
        Refuse work that needs more memory. By default three quarters of the machine's.
    device : "cpu" or "gpu", default="cpu"
        Where `auto` and the neighbour and kernel models compute their sums and searches. "gpu"
        is an error without a GPU and a build that has the feature.

    Attributes
    ----------
    bandwidth_
        The `bandwidth` that was used; it can be passed back.
    scale_
        The `scale` that was used; it can be passed back.
    terms_ : list of str
        The encoded columns, such as `size` and `town[Ely]`.
    notes_ : list of str
        What the fit had to say.
    metrics_ : dict
        What is known of the error.
    n_features_in_, feature_names_in_
        The training table's width, and its names if any.

    Examples
    --------
    >>> import kernfit, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> model = kernfit.KernelPCA().fit(X)
    >>> len(model.transform([[0.5, 1.0], [2.0, 0.0]]))
    2
    """

    _name = "kernel-pca"
    _defaults: ClassVar[dict[str, Any]] = {
        "n_components": 2,
        "kernel": "gaussian",
        "bandwidth": "auto",
        "gamma": None,
        "degree": 2,
        "coef0": 1.0,
        "scale": "auto",
        "missing": "impute",
        "categorical": None,
        "ordinal": None,
        "weight_type": "precision",
        "random_state": 0,
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        kernel: Literal["gaussian", "rbf", "laplace", "matern32", "matern52", "linear", "polynomial", "precomputed"] = "gaussian",
        bandwidth: Literal["auto"] | float | Values[float] | ByColumn[float] = "auto",
        gamma: Literal["auto"] | float | Values[float] | None = None,
        degree: int = 2,
        coef0: float = 1.0,
        scale: Literal["auto", "standard", "minmax", "none"] = "auto",
        missing: Literal["impute", "drop", "error"] = "impute",
        categorical: Values[str | float] | None = None,
        ordinal: ByColumn[Values[str | float]] | None = None,
        weight_type: Literal["precision", "frequency"] = "precision",
        random_state: int = 0,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
        device: Literal["cpu", "gpu"] = "cpu",
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.scale = scale
        self.missing = missing
        self.categorical = categorical
        self.ordinal = ordinal
        self.weight_type = weight_type
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit
        self.device = device
