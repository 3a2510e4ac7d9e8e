from tesela.classifier import Classifier
from tesela.legend import Legend
from tesela.model.history import Provenance
from tesela.model.model import ModelBand
from tesela.palette import coloured
from tesela.regressor import Regressor


def as_model(fit, task, bands=None, names=None):
    """A bare fit as a model, whose codes are the task's classes."""
    legend = Legend(()).of_codes(range(task.n_classes)).restyled(names or {}, {})
    bands = bands or [None] * task.features.shape[1]
    return (Regressor if task.is_regression else Classifier)(
        tuple(ModelBand(name, None, 1, 0, 0, 0, 0) for name in bands),
        coloured(legend),
        fit.estimator,
        Provenance("any", {}, "none", 0, "cpu", {}, (), ()),
    )
