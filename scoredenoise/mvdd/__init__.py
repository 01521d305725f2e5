"""Multi-view depth diffusion (Wang et al., 2024)."""
