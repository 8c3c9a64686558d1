"""Small structs of numbers, and sequences of them, from glm, PCL, Ceres, Eigen and OpenCV as shipped."""

import functools
from dataclasses import dataclass

import numpy as np
import pytest
from both import stopped
from oracle import check_program, read_expectations
from programs import CLANG, DEBIAN_EIGEN, GCC, Program, debian_tree


@dataclass(frozen=True)
class WithHeaders(Program):
    """Installed, PCL and Ceres would bring hundreds of packages that their headers do not need."""

    def all_flags(self):
        pcl, ceres = (debian_tree(package) / "usr/include" for package in ("libpcl-dev", "libceres-dev"))
        folders = (*pcl.glob("pcl-*"), ceres, "/usr/include/opencv4")
        return (*DEBIAN_EIGEN, *(f"-isystem{folder}" for folder in folders), "-lopencv_core")


STRUCTS = [WithHeaders("structs", compiler) for compiler in (GCC, CLANG)]
