"""Reading and writing point cloud files, whole or in chunks, with nothing lost."""

from .arrays import is_image
from .formats import FORMATS, Format, format_of, is_cloud_file, output_path
from .meshes import mesh_writer, write_mesh
from .options import ReadOptions
from .output import Output, Written, prepare, write
from .source import Source, open_source, read, read_mesh

__all__ = [
    "FORMATS",
    "Format",
    "Output",
    "ReadOptions",
    "Source",
    "Written",
    "format_of",
    "is_cloud_file",
    "is_image",
    "mesh_writer",
    "open_source",
    "output_path",
    "prepare",
    "read",
    "read_mesh",
    "write",
    "write_mesh",
]
