"""Has safetensors read FILE.safetensors, and saves that as FILE.npz."""

import sys

import numpy as np
import safetensors.numpy

np.savez(sys.argv[1], **safetensors.numpy.load_file(sys.argv[1] + ".safetensors"))
