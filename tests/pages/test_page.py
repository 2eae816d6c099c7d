import threading
from concurrent.futures import ThreadPoolExecutor

import matplotlib

from featlift.pages.page import picture


def test_pictures_in_two_threads_get_the_style_and_leave_the_users_own():
    first_began, second_began, first_ended = (threading.Event() for _ in range(3))

    def first():
        with picture("first"):
            first_began.set()
            second_began.wait(0.3)  # In vain, if the threads take turns.
        first_ended.set()

    def second():
        first_began.wait()
        with picture("second"):
            second_began.set()
            first_ended.wait()
            return matplotlib.rcParams["font.size"]

    with matplotlib.rc_context({"font.size": 31}), ThreadPoolExecutor(2) as pool:
        before = matplotlib.rcParams.copy()
        assert list(pool.map(lambda draw: draw(), [first, second])) == [None, 8.5]
        assert matplotlib.rcParams == before
