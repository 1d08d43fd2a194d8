"""What wrappers share: seeding, folds, handing on weights and groups, workers, early stopping."""
