"""Denoise between two PDAL pipelines: python pdal_pipeline.py SURVEY. Writes pdal.denoised.laz."""

import sys

import pdal

import scoredenoise

source = pdal.Reader(sys.argv[1]) | pdal.Filter.expression(expression="Classification != 7")
source.execute()

# The same dtype comes back. Vegetation, withheld points and early returns stay put, as they do in a LAS file.
points = scoredenoise.denoise(source.arrays[0], model="fast", max_shift=0.2)

steps = {f"{setting}_{axis}": value for axis in "xyz" for setting, value in [("scale", 0.001), ("offset", "auto")]}
crs = {"a_srs": source.srswkt2} if source.srswkt2 else {}
writer = pdal.Writer.las("pdal.denoised.laz", minor_version=4, extra_dims="all", **steps, **crs)
print(f"pdal.denoised.laz: {writer.pipeline(points).execute():,} points")
