"""Deleting objects, threads and interrupts."""

import itertools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openmm
import pytest
from coresamples import (
    assert_log_products,
    close_pairs,
    get_positions,
    liquid,
    make_system,
    on_each_platform,
    on_reference,
    start,
)

import openmmdensity as od

POSITIONS = liquid(20)[0]


@pytest.mark.full_on_opencl
@on_each_platform
def test_any_order_of_deleting(target):
    for order in itertools.permutations(("context", "system", "force", "result")):
        held = {"force": od.DensityForce()}
        held["system"] = make_system(20, held["force"])
        held["context"] = target.context(held["system"])
        held["context"].setPositions(POSITIONS)
        held["result"] = held["force"].getValues(held["context"])
        for name in order:
            del held[name]
            if "result" in held:
                assert_log_products(held["result"], POSITIONS, target)
            if "context" in held:
                force = held.get("force") or od.DensityForce.cast(held["context"].getSystem().getForce(0))
                assert_log_products(force.getValues(held["context"]), POSITIONS, target)
                del force


@pytest.mark.parametrize("make", [od.DensityForce, lambda: od.NeighborListForce(1)], ids=["density", "neighbors"])
def test_a_force_that_went_with_its_system_says_so(make):
    force, removed = make(), make()
    system = make_system(2, force, removed)
    cast = type(force).cast(system.getForce(0))
    system.removeForce(1)
    del system
    for dead in (force, cast, removed):
        for use in (dead.getParticles, dead.getForceGroup, lambda dead=dead: openmm.XmlSerializer.serialize(dead)):
            # OpenMM's own methods refuse it as SWIG does any object that is no Force.
            with pytest.raises((openmm.OpenMMException, TypeError), match=r"deleted with the System|OpenMM::Force"):
                use()
        with pytest.raises(openmm.OpenMMException, match="deleted with the System"):
            dead.setParticles([0])


@on_reference
def test_a_force_removed_from_a_running_system_does_no_harm_after_reinitialize(target):
    kept, removed = od.DensityForce(), od.NeighborListForce(0.4)
    context = start(target, POSITIONS, kept, removed)
    context.getSystem().removeForce(1)
    context.reinitialize(preserveState=True)
    assert_log_products(kept.getValues(context), POSITIONS, target)


@on_each_platform
def test_separate_contexts_in_separate_threads(target):
    barrier = threading.Barrier(3)

    def simulate(seed):
        density, pairs = od.DensityForce(), od.NeighborListForce(0.4)
        context = start(target, liquid(100 + seed, seed)[0], density, pairs)
        barrier.wait(timeout=600)
        for _ in range(30):
            context.getIntegrator().step(1)
            positions = get_positions(context)
            assert_log_products(density.getValues(context), positions, target)
            np.testing.assert_array_equal(pairs.getNeighbors(context).pairs(), close_pairs(positions, 0.4))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(simulate, range(3)))


@on_each_platform
def test_threads_take_turns_with_one_analyzer(target):
    def analyze(size):
        positions = liquid(size, size)[0]
        assert_log_products(target.analyzer.density(positions), positions, target)
        np.testing.assert_array_equal(target.analyzer.neighbors(positions, 0.4).pairs(), close_pairs(positions, 0.4))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(analyze, range(2, 200, 3)))


class Interrupted(Exception):
    """Stands in for KeyboardInterrupt, which would end the whole run if it escaped."""


@pytest.mark.full_on_opencl
@on_each_platform
def test_another_thread_runs_during_a_long_call_and_ctrl_c_stops_it(target):
    """A call that ran to its end would meet the NaN in the last frame, and fail in another way."""

    def interrupt(*_):
        raise Interrupted

    positions = liquid(100_000 if target.name == "CUDA" else 3000)[0].astype(np.float32)
    stack = np.repeat(positions[None], 200, axis=0)
    stack[-1, -1] = np.nan
    measure = od.Measure.custom("erfc(r)*cos(r)/r")
    target.analyzer.density(positions, measure)
    previous = signal.signal(signal.SIGINT, interrupt)
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    try:
        with pytest.raises(Interrupted):
            timer.start()
            target.analyzer.density(stack, measure)
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, previous)
    assert_log_products(target.analyzer.density(POSITIONS), POSITIONS, target)
