"""A user's own estimator, network or features, as a model like any other."""
