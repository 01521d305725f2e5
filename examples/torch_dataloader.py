"""Denoise the batches of a torch DataLoader on their way to your own model."""

import torch
from torch.utils.data import DataLoader, Dataset

from scoredenoise import Denoiser


class NoisySpheres(Dataset):
    """Stands in for your data: clouds of 1,024 points."""

    def __len__(self):
        return 8

    def __getitem__(self, index):
        directions, noise = torch.randn(2, 1024, 3, generator=torch.Generator().manual_seed(index))
        return directions / directions.norm(dim=1, keepdim=True) + 0.04 * noise


if __name__ == "__main__":
    denoiser = Denoiser("fast")
    for batch in DataLoader(NoisySpheres(), batch_size=4, num_workers=2, timeout=120):
        batch = batch.to(denoiser.device)
        clean = denoiser(batch, batch=True)  # (B, N, 3), each cloud by itself, on the same device.
        before, after = ((points.norm(dim=2) - 1).abs().mean() for points in (batch, clean))
        print(f"before: {before:.4f}, after: {after:.4f} from the sphere")
