"""From a noisy Open3D cloud to a coloured mesh: python open3d_mesh.py [CLOUD]. Writes mesh.ply."""

import sys
from pathlib import Path

import open3d as o3d

import scoredenoise

path = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("noisy.ply")
cloud = scoredenoise.denoise(o3d.io.read_point_cloud(path), outliers="remove", normals=True)

cloud.orient_normals_consistent_tangent_plane(12)  # Not needed if the cloud had normals, or with sensor=(x, y, z).
mesh, _ = o3d.geometry.TriangleMesh.create_from_point_cloud_poisson(cloud, depth=7)
o3d.io.write_triangle_mesh("mesh.ply", mesh)
print(f"mesh.ply: {len(mesh.triangles):,} triangles from {len(cloud.points):,} points")
