"""Each algorithm's parameters, under Tesela's own names, with their defaults."""

from tesela.parameters.scores import BernoulliNB, GaussianNB, Logistic, MultinomialNB
from tesela.parameters.strict import Strict, lower_case, tidy_key
from tesela.parameters.trees import AdaBoost, Bagging, Forest, GradientBoosting, Tree, XGBoost

__all__ = [
    "ALGORITHMS",
    "AdaBoost",
    "Bagging",
    "BernoulliNB",
    "Forest",
    "GaussianNB",
    "GradientBoosting",
    "Logistic",
    "MultinomialNB",
    "Parameters",
    "Strict",
    "Tree",
    "XGBoost",
    "lower_case",
    "tidy_key",
]

Parameters = Strict  # of any one algorithm
ALGORITHMS: dict[str, type[Parameters]] = {
    "rf": Forest,
    "bagging": Bagging,
    "tree": Tree,
    "adaboost": AdaBoost,
    "gradient-boosting": GradientBoosting,
    "xgboost": XGBoost,
    "gaussian-nb": GaussianNB,
    "multinomial-nb": MultinomialNB,
    "bernoulli-nb": BernoulliNB,
    "logistic": Logistic,
}
