"""Each primitive's instructions do what its Python definition does, at either width and on any processor."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np

from featlift import simd
from featlift.simd import LANES, WIDTH


def use_every_primitive(numbers, rows, places):
    a, b, c = simd.load(numbers, 1), simd.load(numbers, WIDTH + 1), simd.load_repeated(numbers, 0)
    simd.store(numbers, 0, simd.larger(a, b) * c - simd.smaller(a, b))
    simd.store(numbers, WIDTH, simd.add_if_above(a, b, a, c))
    simd.store(numbers, 2 * WIDTH, simd.root(a * a + simd.repeated(np.float32(2))))
    simd.add_lanes(rows, 0, rows, 1)
    simd.drain_lanes(rows, 1, rows, 4, places, 2)
    return simd.lowest_bit(np.uint64(1) << np.uint64(63)), simd.lowest_bit(np.uint64(40))


def test_the_primitives_match_their_definitions():
    def results(function):
        rng = np.random.default_rng(0)
        numbers, rows = (
            rng.standard_normal(4 * WIDTH, np.float32),
            rng.standard_normal((8, LANES), np.float32),
        )
        bits = function(numbers, rows, np.array([3, 0, 1]))
        return np.r_[bits, numbers, rows.flat]

    plain = results(use_every_primitive)
    np.testing.assert_allclose(results(numba.njit(use_every_primitive)), plain, atol=1e-6)
    assert plain[:2].tolist() == [63, 3]


# The compiler is set up for a processor with the oldest instructions, and then the width is chosen.
WITH_OTHER_WIDTH = """
import sys, numba, pytest
from numba.core.registry import cpu_target
cpu_target.target_context
numba.config.CPU_FEATURES = "+avx512f" if sys.argv[1] == "16" else ""
from featlift import simd
assert simd.WIDTH == int(sys.argv[1])
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "-k", "not torch and not other_width", *sys.argv[2:]]))
"""


def test_the_loops_pass_their_tests_at_the_other_width_on_a_plain_processor():
    files = __file__, Path(__file__).parent / "signals/convolutions/test_sliding.py"
    command = [sys.executable, "-c", WITH_OTHER_WIDTH, {8: "16", 16: "8"}[WIDTH], *files]
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
