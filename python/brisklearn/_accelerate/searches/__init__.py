from brisklearn._accelerate.coverage import methods

TARGETS = tuple(
    methods(
        "sklearn.model_selection._search",
        "GridSearchCV RandomizedSearchCV",
        "_run_search:fit",
        by="searches.running",
    )
)
