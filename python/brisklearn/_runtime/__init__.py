"""Settings, errors, threads, memory, stored names, and all talk with scikit-learn."""
