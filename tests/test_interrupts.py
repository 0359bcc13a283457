import signal
import time
from contextlib import suppress

import pytest

from evomarker.interrupts import ctrl_c_deferred, ctrl_c_never_lost


@pytest.mark.parametrize(("n_presses", "ends"), [(1, True), (2, False)])
def test_a_deferred_ctrl_c_waits_for_the_block_but_a_second_does_not(n_presses, ends):
    usual, ended = signal.getsignal(signal.SIGINT), False
    with pytest.raises(KeyboardInterrupt), ctrl_c_deferred():
        for _ in range(n_presses):
            signal.raise_signal(signal.SIGINT)
        ended = True
    assert ended == ends and signal.getsignal(signal.SIGINT) is usual


def test_a_swallowed_ctrl_c_comes_again():
    with pytest.raises(KeyboardInterrupt), ctrl_c_never_lost():
        with suppress(BaseException):
            signal.raise_signal(signal.SIGINT)
        for _ in range(6000):
            time.sleep(0.01)
