"""The parameters of Naive Bayes and logistic regression."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from tesela.parameters.strict import AnyCase, Positive, Strict, lower_case


def _word_or_list(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) and "," in value else lower_case(value)


Priors = Annotated[Literal["labels", "equal"] | list[Positive], BeforeValidator(_word_or_list)]


class Bayes(Strict):
    priors: Priors = Field(
        default="labels",
        description="labels for their shares, equal, or a number for each class in order of code.",
    )


class GaussianNB(Bayes):
    smoothing: Positive = Field(
        default=1e-9, description="The share of a feature's variance that is added to each class's."
    )


class MultinomialNB(Bayes):
    smoothing: Positive = Field(default=1.0, description="Added to each count (Laplace's alpha).")


class BernoulliNB(Bayes):
    smoothing: Positive = Field(default=1.0, description="Added to each count (Laplace's alpha).")


class Logistic(Strict):
    multiclass: Annotated[Literal["multinomial", "one-vs-rest", "one-vs-one"], AnyCase] = Field(
        default="multinomial", description="multinomial, one-vs-rest or one-vs-one."
    )
    l2: Positive = Field(
        default=0.1, description="The penalty on standardised coefficients' squares: 1 / C."
    )
