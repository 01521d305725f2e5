"""Published CD on the PU-Net test set, at 10K and then 50K points with 1%, 2% and 3% of noise."""

GAUSSIAN = {
    "Score-based denoising (Luo and Hu, 2021)": "2.521 3.686 4.708 0.716 1.288 1.928",
    "P2P-Bridge (2024) †": "2.28 3.20 3.99 0.59 0.90 1.56",
    "StraightPCF (2024) †": "1.87 2.64 3.29 - - -",
    "Best published, any method †": "1.829 2.441 3.077 0.466 0.603 1.258",
}
SUPPLEMENT = {
    "anisotropic": "2.470 3.605 4.776 0.669 1.317 2.085",
    "unidirectional": "1.442 2.412 3.237 0.446 0.763 1.486",
    "laplace": "2.915 4.216 6.332 0.816 1.658 2.728",
    "uniform": "1.205 2.467 3.079 0.485 0.656 0.903",
    "discrete": "1.177 2.177 2.607 0.404 0.488 0.681",
}
TABLE_6 = {
    None: GAUSSIAN["Score-based denoising (Luo and Hu, 2021)"],
    "ascent": "3.237 5.241 7.471 1.487 2.793 4.578",
    "covering": "4.726 5.740 5.976 1.347 1.826 2.319",
    "ensemble": "2.522 4.021 6.872 0.768 1.585 4.188",
}
"""The supplement's ablations, by the part left out."""
TABLE_7 = "3.107 4.675 7.225 0.918 2.439 5.303"
"""The supplement's model that had no clean data."""
