"""What this installation can do, under the names of MXNet's build options."""

from __future__ import annotations

from collections import OrderedDict
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.context import num_gpus

__all__ = ["Feature", "Features", "feature_list"]

_NAMES = """CUDA CUDNN NCCL CUDA_RTC TENSORRT CPU_SSE CPU_SSE2 CPU_SSE3 CPU_SSE4_1 CPU_SSE4_2 CPU_SSE4A CPU_AVX CPU_AVX2
OPENMP SSE F16C JEMALLOC BLAS_OPEN BLAS_ATLAS BLAS_MKL BLAS_APPLE LAPACK MKLDNN OPENCV CAFFE PROFILER DIST_KVSTORE CXX14
INT64_TENSOR_SIZE SIGNAL_HANDLER DEBUG TVM_OP"""
_BLAS = {"BLAS_OPEN": "openblas", "BLAS_ATLAS": "atlas", "BLAS_MKL": "mkl", "BLAS_APPLE": "accelerate"}


class Feature(NamedTuple):
    """A build option, and whether it holds here."""

    name: str
    enabled: bool

    def __repr__(self) -> str:
        return f"{'✔' if self.enabled else '✖'} {self.name}"


def feature_list() -> list[Feature]:
    """Every feature. Kernels choose their instructions when they run, so the CPU_ ones describe this processor."""
    flags = Path("/proc/cpuinfo").read_text().replace(" pni ", " sse3 ").upper().split()
    blas = np.show_config("dicts")["Build Dependencies"]["blas"]["name"].lower()
    enabled = {name: library in blas for name, library in _BLAS.items()} | {f"CPU_{flag}": True for flag in flags}
    enabled |= {"CUDA": num_gpus() > 0, "OPENCV": find_spec("cv2") is not None}
    enabled["DIST_KVSTORE"] = find_spec("mpi4py") is not None
    enabled |= dict.fromkeys(("LAPACK", "PROFILER", "INT64_TENSOR_SIZE"), True)
    return [Feature(name, enabled.get(name, False)) for name in _NAMES.split()]


class Features(OrderedDict[str, Feature]):
    """Each Feature by its name."""

    def __init__(self) -> None:
        super().__init__((feature.name, feature) for feature in feature_list())

    def is_enabled(self, feature_name: str) -> bool:
        """Whether a feature, named in either letter case, is enabled."""
        if feature_name.upper() not in self:
            raise RuntimeError(f"there is no feature {feature_name!r}; the features are {', '.join(self)}")
        return self[feature_name.upper()].enabled

    def __repr__(self) -> str:
        return str(list(self.values()))
