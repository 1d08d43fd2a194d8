from brisklearn._accelerate.coverage import Target, methods

_TEXT = "sklearn.feature_extraction.text"

TARGETS: tuple[Target, ...] = (
    *methods(_TEXT, "CountVectorizer", "fit fit_transform transform", by="text.counting"),
    *methods(_TEXT, "TfidfVectorizer", "fit fit_transform transform", by="text.tfidf"),
    *methods(_TEXT, "TfidfTransformer", "transform", by="text.weighting"),
    *methods(_TEXT, "HashingVectorizer", "transform", by="text.hashing"),
)
