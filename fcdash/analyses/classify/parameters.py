"""The parameters of `classify` and `compare_classifiers`."""

from typing import Annotated, get_args

from pydantic import Field

from fcdash.analyses.prediction.parameters import (
    ClassifierCovariates,
    ComparedMeasures,
    FoldParameters,
    Holdout,
    Permutations,
)
from fcdash.features.parameters import FeatureParameters
from fcdash.methods.prediction.nested import Classifier, ClassifierName, Selection

FeatureSelection = Annotated[
    Selection,
    Field(
        title="Feature selection",
        description="Fitted in training. On auto, an inner loop decides; trees take the strongest.",
    ),
]
StrongestCount = Annotated[
    int,
    Field(
        ge=1,
        title="Strongest edges",
        description="How many edges count as the strongest in a training fold.",
    ),
]
PositiveClass = Annotated[
    str | None,
    Field(
        title="Positive class",
        description="The class that sensitivity refers to; by default not the controls.",
        coerce_numbers_to_str=True,
    ),
]


class ClassifyParameters(FeatureParameters, FoldParameters):
    selection: FeatureSelection = "auto"
    n_features: StrongestCount = 100
    positive: PositiveClass = None
    covariates: ClassifierCovariates = None
    classifier: ClassifierName = Field(
        "svm", title="Classifier", description="The algorithm that learns the classes."
    )
    holdout: Holdout = ()
    permutations: Permutations = 0
    checks: bool = Field(
        False,
        title="Checks",
        description="Add findings on leave-one-site-out and on non-nested feature selection.",
    )

    @property
    def learner(self) -> Classifier:
        return Classifier(self.classifier, self.selection, self.n_features, self.seed)


class ComparisonParameters(FeatureParameters, FoldParameters):
    selection: FeatureSelection = "auto"
    n_features: StrongestCount = 100
    positive: PositiveClass = None
    covariates: ClassifierCovariates = None
    against: ComparedMeasures = None
    classifiers: tuple[ClassifierName, ...] = Field(
        (), title="Classifiers", description="By default all; the first gives the headline."
    )

    @property
    def learners(self) -> tuple[Classifier, ...]:
        names = dict.fromkeys(self.classifiers or get_args(ClassifierName))
        return tuple(Classifier(name, self.selection, self.n_features, self.seed) for name in names)
