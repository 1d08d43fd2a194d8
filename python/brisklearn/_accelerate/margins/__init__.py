"""Linear support-vector machines."""

from brisklearn._accelerate.coverage import methods

_CLASSES = "sklearn.svm._classes"

TARGETS = (
    *methods(_CLASSES, "LinearSVC LinearSVR", "fit", by="margins.fitting"),
    *methods(_CLASSES, "LinearSVC", "decision_function predict", by="linear.classifying"),
    *methods(_CLASSES, "LinearSVR", "predict", by="linear.regressing"),
)
