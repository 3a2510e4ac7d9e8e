"""Read each library's fitted models, and refuse what plain trees cannot represent."""

import json
import math
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import treelite.frontend
from sklearn import ensemble
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.tree import BaseDecisionTree
from sklearn.utils.validation import check_is_fitted

from tesela.errors import ModelError, some
from tesela.model.trees import Trees
from tesela.training import convert

_TAKEN = "Give a tree, forest or boosted model of scikit-learn, XGBoost, LightGBM or cuML."
_CATEGORY_SETS = "has category-set splits", "Fit it with the codes as numbers, or one-hot."
_MANY_TARGETS = "predicts several targets", "Fit it to one column."
_NEITHER = "is no classifier or regressor", _TAKEN
_REGRESSOR = 1  # Treelite's code for the task
# The objectives whose prediction is the plain sum of the trees.
_XGBOOST_SUMS = ("reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror")
_LIGHTGBM_SUMS = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")


class Source(NamedTuple):
    trees: Trees
    labels: Sequence[Any]  # of the trees' classes
    columns: Sequence[str]  # the features' names, if the model knows them
    kind: str
    library: str


class _Unfit(Exception):
    """What the model does that cannot be imported, and the remedy."""


def read_source(fitted: Any) -> Source:
    fitted = getattr(fitted, "best_estimator_", fitted)
    kind, packages = type(fitted).__name__, {c.__module__.split(".")[0] for c in type(fitted).mro()}
    library = next((name for name in _READERS if name in packages), "")
    try:
        _refuse(not library, "is of no library that Tesela knows", _TAKEN)
        if isinstance(fitted, BaseEstimator):
            _refuse(not (is_classifier(fitted) or is_regressor(fitted)), *_NEITHER)
            check_is_fitted(fitted)
        _refuse(
            len(getattr(fitted, "classes_", ())) == 1, "has one class", "Fit it to two or more."
        )
        trees, columns = _READERS[library](fitted)
        is_confused = hasattr(fitted, "classes_") and trees.n_classes == 1
        _refuse(is_confused, "classifies by an objective for regression", "Use its default one.")
    except _Unfit as unfit:
        raise ModelError("Cannot import this {}: it {}. {}".format(kind, *unfit.args)) from None
    except NotFittedError:
        raise ModelError(f"Cannot import this {kind}: it is not fitted. Call its `fit`.") from None
    labels = fitted.classes_.tolist() if hasattr(fitted, "classes_") else range(trees.n_classes)
    columns = [] if columns is None else [str(name) for name in columns]
    is_made_up = all(re.fullmatch(r"(Column_|f)?\d+", name) for name in columns)
    return Source(trees, labels, [] if is_made_up else columns, kind, library)


def _refuse(condition: object, fault: str, remedy: str) -> None:
    if condition:
        raise _Unfit(fault, remedy)


def _sklearn(fitted: Any) -> tuple[Trees, Any]:
    return _sklearn_trees(fitted), getattr(fitted, "feature_names_in_", None)


def _sklearn_trees(fitted: Any) -> Trees:
    _refuse(getattr(fitted, "n_outputs_", 1) > 1, *_MANY_TARGETS)
    bagged = ensemble.BaggingClassifier, ensemble.BaggingRegressor
    if isinstance(fitted, (*bagged, ensemble.AdaBoostClassifier)):
        part = fitted.estimator_
        is_tree = isinstance(part, BaseDecisionTree) and is_regressor(part) == is_regressor(fitted)
        _refuse(not is_tree, f"is made of {type(part).__name__}", "Make it of decision trees.")
    match fitted:
        case (
            BaseDecisionTree()
            | ensemble.RandomForestClassifier()
            | ensemble.RandomForestRegressor()
            | ensemble.ExtraTreesClassifier()
            | ensemble.ExtraTreesRegressor()
        ):
            return convert.from_sklearn(fitted)
        case ensemble.BaggingClassifier() | ensemble.BaggingRegressor():
            return convert.from_bagging(fitted)
        case ensemble.AdaBoostClassifier():
            return convert.from_adaboost(fitted)
        case ensemble.AdaBoostRegressor():
            raise _Unfit("takes the median of its trees", "Use a forest or gradient boosting.")
        case ensemble.GradientBoostingClassifier() | ensemble.GradientBoostingRegressor():
            _refuse(
                fitted.init not in (None, "zero"), "starts from an `init` model", "Fit it without."
            )
            return convert.from_gradient_boosting(fitted)
        case ensemble.HistGradientBoostingClassifier() | ensemble.HistGradientBoostingRegressor():
            if is_regressor(fitted):
                _require_objective(fitted.loss, "squared_error", "absolute_error", "quantile")
            _refuse(fitted.is_categorical_ is not None, *_CATEGORY_SETS)
            return convert.from_histogram_boosting(fitted)
    raise _Unfit("is not made of trees alone", _TAKEN)


def _xgboost(fitted: Any) -> tuple[Trees, Any]:
    """The wrapper predicts with the rounds up to its best one, and a Booster with all."""
    booster = fitted.get_booster() if isinstance(fitted, BaseEstimator) else fitted
    _refuse(not hasattr(booster, "save_config"), *_NEITHER)
    _refuse(not booster.num_boosted_rounds(), "has no trees", "Train it.")
    _refuse("c" in (booster.feature_types or ()), *_CATEGORY_SETS)
    learner = json.loads(booster.save_config())["learner"]
    _refuse(learner["gradient_booster"]["name"] == "gblinear", "is linear", "Use booster='gbtree'.")
    _refuse(int(learner["learner_model_param"]["num_target"]) > 1, *_MANY_TARGETS)
    of_classes = "binary:logistic", "multi:softprob", "multi:softmax"
    _require_objective(learner["objective"]["name"], *of_classes, *_XGBOOST_SUMS)
    if booster is not fitted:
        is_nan = fitted.missing is None or math.isnan(fitted.missing)
        remedy = "Call set_params(missing=np.nan), and classify with that value as nodata."
        _refuse(not is_nan, f"takes {fitted.missing} for missing", remedy)
        booster = booster[: getattr(fitted, "best_iteration", booster.num_boosted_rounds() - 1) + 1]
    return _through_treelite(lambda: treelite.frontend.from_xgboost(booster)), booster.feature_names


def _lightgbm(fitted: Any) -> tuple[Trees, Any]:
    """Its text, like its predictions, ends with the best round."""
    booster = getattr(fitted, "booster_", fitted)
    _refuse(not hasattr(booster, "model_to_string"), *_NEITHER)
    text = booster.model_to_string()
    objective = re.search(r"^objective=(\w+)", text, re.M)
    name = objective[1] if objective else "custom"
    _require_objective(name, "binary", "multiclass", *_LIGHTGBM_SUMS)
    _refuse(f"objective={name} sqrt" in text, "predicts a square root", "Fit it without reg_sqrt.")
    _refuse("\nis_linear=1" in text, "has linear leaves", "Fit it without linear_tree.")
    _refuse("[zero_as_missing: 1]" in text, "takes 0 for missing", "Fit it with NaN for those.")
    _refuse(re.search(r"^num_cat=[1-9]", text, re.M), *_CATEGORY_SETS)
    _refuse(booster.pandas_categorical, "renumbers pandas categories", _CATEGORY_SETS[1])
    trees = _through_treelite(lambda: treelite.frontend.from_lightgbm(booster))
    return trees, booster.feature_name()


def _cuml(fitted: Any) -> tuple[Trees, Any]:
    _refuse(not hasattr(fitted, "as_treelite"), "is no forest", _TAKEN)
    check_is_fitted(fitted)
    return _through_treelite(fitted.as_treelite), getattr(fitted, "feature_names_in_", None)


def _require_objective(objective: str, *taken: str) -> None:
    _refuse(
        objective not in taken, f"has the objective {objective}", f"Use one of {some(taken, 9)}."
    )


def _through_treelite(export: Callable[[], Any]) -> Trees:
    try:
        with warnings.catch_warnings(action="ignore"):
            model = export()
    except treelite.TreeliteError as error:
        raise _Unfit(f"cannot be read by Treelite ({str(error).splitlines()[0]})", _TAKEN) from None
    trees = map(model.get_tree_accessor, range(model.num_tree))
    _refuse(any(tree.get_field("has_categorical_split")[0] for tree in trees), *_CATEGORY_SETS)
    header = model.get_header_accessor().get_field
    if header("task_type")[0] != _REGRESSOR:
        return convert.from_treelite(model, max(int(header("num_class")[0]), 2))
    _refuse(header("num_target")[0] > 1, *_MANY_TARGETS)
    return convert.from_treelite(model, 1)


# The others' wrappers are scikit-learn estimators too, so it comes last.
_READERS = {"xgboost": _xgboost, "lightgbm": _lightgbm, "cuml": _cuml, "sklearn": _sklearn}
