"""Loads the op in TensorFlow 1 or 2, and pools a 4 by 4 image: python run.py roi_pooling.so"""

import os
import sys

import tensorflow as tf

ops = tf.load_op_library(os.path.abspath(sys.argv[1]))
image = [[4.0 * row + column for column in range(4)] for row in range(4)]
pooled = ops.roi_pooling(image, [[0, 0, 4, 4]], size=2)
print((pooled.numpy() if hasattr(pooled, "numpy") else tf.Session().run(pooled)).tolist())
