"""Each primitive's instructions do what its Python definition does, at either width and on any processor."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np

from featlift import simd
from featlift.simd import LANES, WIDTH


def use_every_primitive(numbers, rows, places, words):
    a, b, c = simd.load(numbers, 1), simd.load(numbers, WIDTH + 1), simd.load_repeated(numbers, 0)
    simd.store(numbers, 0, simd.larger(a, b) * c - simd.smaller(a, b))
    simd.store(numbers, WIDTH, simd.add_if_above(a, b, a, c))
    simd.store(numbers, 2 * WIDTH, simd.root(a * a + simd.repeated(np.float32(2))))
    simd.store(numbers, 3 * WIDTH, simd.absolute(a))
    first, second = simd.load(words, 0), simd.load(words, WIDTH)
    simd.store(words, 0, (first << 3 | second >> 5) ^ first & second)
    simd.add_lanes(rows, 0, rows, 1)
    simd.drain_lanes(rows, 1, rows, 4, places, 2)
    below = simd.count_less(np.arange(40.0), 10, 14.0)
    return simd.lowest_bit(np.uint64(1) << np.uint64(63)), simd.lowest_bit(np.uint64(40)), below


def test_the_primitives_match_their_definitions():
    def results(function):
        rng = np.random.default_rng(0)
        numbers, rows = (
            rng.standard_normal(4 * WIDTH, np.float32),
            rng.standard_normal((8, LANES), np.float32),
        )
        words = rng.integers(2**32, size=2 * WIDTH, dtype=np.uint32)
        bits = function(numbers, rows, np.array([3, 0, 1]), words)
        return np.r_[bits, numbers, rows.flat, words.view(np.uint8)]

    plain = results(use_every_primitive)
    np.testing.assert_allclose(results(numba.njit(use_every_primitive)), plain, atol=1e-6)
    assert plain[:3].tolist() == [63, 3, 4]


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
    loops = "signals/convolutions/test_sliding.py", "tables/default/test_vector_loops.py"
    files = __file__, *(Path(__file__).parent / name for name in loops)
    command = [sys.executable, "-c", WITH_OTHER_WIDTH, {8: "16", 16: "8"}[WIDTH], *files]
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
