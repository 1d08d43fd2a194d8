"""What scorers share with the code that calls them: model selection, ensembles and plots."""
