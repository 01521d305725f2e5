"""The denoising network. Tensors only."""
