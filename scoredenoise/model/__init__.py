"""The denoising network, and the engine that runs it on one tile."""
