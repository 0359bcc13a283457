import signal
import sys
import time

import pytest

from evomarker.interrupts import ctrl_c_deferred, repeat_lost_ctrl_c


@pytest.mark.parametrize(("n_presses", "ends"), [(1, True), (2, False)])
def test_a_deferred_ctrl_c_waits_for_the_block_but_a_second_does_not(n_presses, ends):
    usual, ended = signal.getsignal(signal.SIGINT), False
    with pytest.raises(KeyboardInterrupt), ctrl_c_deferred():
        for _ in range(n_presses):
            signal.raise_signal(signal.SIGINT)
        ended = True
    assert ended == ends and signal.getsignal(signal.SIGINT) is usual


def test_ctrl_c_in_a_finaliser_is_not_lost(monkeypatch):
    class Pressing:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(sys, "unraisablehook", repeat_lost_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        Pressing()
        for _ in range(6000):
            time.sleep(0.01)
