"""Everything that needs torch: the architectures, the training loop, export and Grad-CAM."""
