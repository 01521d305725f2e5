"""Meshes: procedural shapes, surface sampling, ray casting and simulated scanners."""
