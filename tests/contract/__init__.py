"""The contract suite: what every exported estimator must do.

Estimators are found by walking the package, and run with their defaults unless
``cases/<package>.py`` lists them. Such a file defines ``CASES``::

    from brisklearn.cluster import KMeans
    from contract.case import Case

    CASES = [
        Case(KMeans(n_clusters=3, n_init=1)),
        Case(
            KMeans(n_clusters=3, metric="cosine"),
            "cosine",
            expected_failures={"check_estimators_dtypes": "Its data has a row of zeros."},
        ),
    ]

Choose arguments that make a fit cheap: each case runs the whole suite, and should take about a
second. ``expected_failures`` gives the reason by the name of one of scikit-learn's checks
(``check_...``) or of a test in this folder (``test_...``). It is strict: an entry that passes, or
that names nothing, fails. ``case.Case`` describes the other fields, which serve estimators that
are slow or that do not take a table. Which tests apply follows from the estimator's ``_traits``.

Run one estimator with ``pytest tests/contract -k KMeans``.
"""
