"""Copy a ROS 2 bag with its PointCloud2 messages denoised: python ros2_bag.py BAG NEW_BAG. Needs rosbags, not ROS."""

import sys

import numpy as np
from rosbags.rosbag2 import Reader, Writer
from rosbags.typesys import Stores, get_typestore

from scoredenoise import Denoiser

types, denoiser = get_typestore(Stores.LATEST), Denoiser("fast")
FORMATS = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"], 1))


def records(cloud):
    """An (H, W) structured view of a message's bytes. Padding and the fields other than x, y and z stay in it."""
    axes, order = [field for field in cloud.fields if field.name in ("x", "y", "z")], "<>"[cloud.is_bigendian]
    layout = {
        "names": [field.name for field in axes],
        "formats": [order + FORMATS[field.datatype] for field in axes],
        "offsets": [field.offset for field in axes],
        "itemsize": cloud.point_step,
    }
    return np.ndarray((cloud.height, cloud.width), layout, cloud.data, strides=(cloud.row_step, cloud.point_step))


with Reader(sys.argv[1]) as reader, Writer(sys.argv[2], version=9) as writer:
    copies = {}
    for old in reader.connections:
        known = {"msgdef": old.msgdef.data or None, "rihs01": old.digest or None, "typestore": types}
        qos = old.ext.offered_qos_profiles
        copies[old.id] = writer.add_connection(old.topic, old.msgtype, offered_qos_profiles=qos, **known)
    for connection, time, data in reader.messages():
        if connection.msgtype == "sensor_msgs/msg/PointCloud2":
            cloud = types.deserialize_cdr(data, connection.msgtype)
            cloud.data = cloud.data.copy()
            points = records(cloud)
            points[...] = denoiser(points)  # Add sensor=(0, 0, 0) to keep an organised cloud on its rays.
            data = types.serialize_cdr(cloud, connection.msgtype)
        writer.write(copies[connection.id], time, data)
