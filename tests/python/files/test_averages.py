"""Standard errors, on series whose correlation time is known."""

import tracemalloc

import numpy as np
import pytest
from scipy.signal import lfilter

import openmmdensity as od
from openmmdensity import files
from openmmdensity.files import reduce
from openmmdensity.files.averages import average


def make_series(frames, time, columns=200):
    """Series of unit variance whose correlation falls by e in `time` frames, and the standard error of their means."""
    keep, noise = np.exp(-1 / time), np.random.default_rng(frames).normal(size=(frames, columns))
    noise[1:] *= np.sqrt(1 - keep**2)
    lags = np.arange(1, frames)
    return lfilter([1], [1, -keep], noise, axis=0), np.sqrt((1 + 2 * (1 - lags / frames) @ keep**lags) / frames)


@pytest.mark.parametrize(("frames", "time"), [(100, 0.01), (1500, 0.01), (1500, 2), (5000, 10), (20001, 50)])
def test_the_error_allows_for_correlation(frames, time):
    values, expected = make_series(frames, time)
    ratios = average(1e6 + values).error / expected
    assert np.isnan(ratios).mean() < 0.03
    assert np.nanmedian(ratios) == pytest.approx(1, abs=0.06)
    assert np.nanmin(ratios) > 0.6


@pytest.mark.parametrize(("frames", "time"), [(1, 1), (63, 0.01), (100, 50), (300, 50), (1500, 500), (10000, 5000)])
def test_a_run_that_is_too_short_has_none(frames, time):
    assert np.isnan(average(make_series(frames, time)[0]).error).all()


def test_nor_has_a_drift_under_noise_or_a_constant():
    noise = make_series(1500, 0.01)[0]
    assert np.isnan(average(noise + np.linspace(0, 2, 1500)[:, None]).error).all()
    assert np.isnan(average(np.full((500, 2), [0, 0.1])).error).all()


def test_missing_values_do_not_count(monkeypatch):
    monkeypatch.setattr(reduce, "BLOCK", 999)
    values, expected = make_series(4000, 0.01)
    values[np.random.default_rng(0).random(values.shape) < 0.75] = np.nan
    assert np.nanmedian(average(values, skip_nan=True).error) == pytest.approx(2 * expected, rel=0.05)


def test_memory_does_not_grow_with_the_frames(tmp_path):
    peaks, block = [], make_series(20000, 5, 50)[0]
    with files.FrameWriter(tmp_path / "a.h5", files.Description("x", {"x": files.Field("float64", (50,))})) as writer:
        for repeats in (1, 4):
            for _ in range(repeats):
                writer.extend(len(writer) + np.arange(len(block)), np.zeros(len(block)), x=block)
            with od.load(tmp_path / "a.h5") as file:
                tracemalloc.start()
                average(file.x)
                peaks.append(tracemalloc.get_traced_memory()[1])
                tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]
