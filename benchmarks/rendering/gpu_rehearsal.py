"""Runs the CUDA back end with no GPU, up to each launch of a kernel.

Each call first goes to gsplat's compiled function, which must take its arguments and then refuse
only their device. The tests' stand-in for that kernel then does the work.
"""

import os
import sys
from collections import Counter

from scenebench.renderers import backends, cuda
from tests.renderers import gsplat_on_cpu


class RehearsedKernels:
    def __init__(self, compiled):
        self._compiled, self.calls = compiled, Counter()

    def __getattr__(self, name):
        compiled, stand_in = getattr(self._compiled, name), getattr(gsplat_on_cpu, name, None)
        if not callable(stand_in):  # such as the camera models
            return compiled

        def launch(*arguments):
            try:
                compiled(*arguments)  # a TypeError here would stop a GPU too
            except RuntimeError as error:
                if "cuda" not in str(error).lower():
                    raise
            self.calls[name] += 1
            model = self._compiled.CameraModelType
            return stand_in(*(a.name.lower() if isinstance(a, model) else a for a in arguments))

        return launch


def rehearse():
    """Build and load gsplat's kernels, and have `backend="cuda"` use them as described above."""
    os.environ.setdefault("TORCH_CUDA_ARCH_LIST", "9.0")  # there is no card to ask
    backends.check_gsplat()
    module = sys.modules["gsplat.cuda._backend"]
    module._C = RehearsedKernels(module._C)
    backends.check_driver = backends.check_torch = lambda: None
    cuda.DEVICE = "cpu"
    return module._C
