"""The automatic models: several kinds of model, fitted on folds and blended."""
