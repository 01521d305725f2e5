"""Training: the loop that every model shares, and the denoiser's data and recipes."""
