"""One test of each fate, to try `rocstrap test` on. Plain pytest would not survive it."""

import os
import time

import pytest


@pytest.mark.parametrize("number", [1, 2])
def test_passes(number: int) -> None:
    assert number > 0


def test_aborts() -> None:
    os.abort()


def test_hangs() -> None:
    time.sleep(3600)


@pytest.mark.multiaccelerator
def test_has_several_gpus() -> None:
    assert "," in os.environ["ROCR_VISIBLE_DEVICES"]
