"""One module for each model, the registry, training and the model file."""
