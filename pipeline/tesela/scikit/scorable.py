"""What scikit-learn's scorers and `permutation_importance` ask of a model that is fitted."""

from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from tesela.errors import ModelError

if TYPE_CHECKING:
    from sklearn.utils import Tags


class Scorable:
    """For a class with `classes`, `predict` and `predict_proba`. It loads no scikit-learn."""

    @property
    def classes_(self: Any) -> np.ndarray:
        return self.classes

    def score(self: Any, X: Any, y: Any) -> float:
        """The share of the rows whose class code is predicted."""
        from sklearn.metrics import accuracy_score

        return accuracy_score(y, self.predict(X))

    def fit(self, X: Any, y: Any) -> NoReturn:
        raise ModelError("This model is trained already. tesela.Estimator fits to a table.")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            "classifier",
            TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(allow_nan=True),
        )
