from brisklearn._accelerate.coverage import Target, methods

_MODULE, _COUNTING = "sklearn.naive_bayes", "BernoulliNB ComplementNB MultinomialNB"
_ANSWERS = "predict predict_proba predict_log_proba predict_joint_log_proba"

TARGETS: tuple[Target, ...] = (
    *methods(_MODULE, "GaussianNB", "_partial_fit:fit", by="bayes.fitting"),
    *methods(_MODULE, _COUNTING, "fit partial_fit", by="bayes.fitting"),
    *methods(_MODULE, f"{_COUNTING} GaussianNB", _ANSWERS, by="bayes.answers"),
)
