"""Formulas: a switching function as text, bond orders, and what a restraint on a total adds to a step."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Bench, Row, measure, require_close
from simulation import start_simulation, time_steps
from structures import make_gas

import openmmdensity as od

_R0, _CUTOFF = 0.35, 0.9
_LOCAL_Q6 = od.Measure.steinhardt(6, "CUBIC D_0=0.35 D_MAX=0.45", "local")
_ROUNDS = 5


def _time_switch_as_text(bench: Bench) -> Row:
    name = "ApoA1" if bench.on_gpu else "DHFR"
    structure = bench.structures[name]
    built_in = od.Measure.switch(f"RATIONAL R_0={_R0} D_MAX={_CUTOFF} NOSTRETCH")
    forces = [od.DensityForce(m, True) for m in (built_in, od.Measure.formula(f"sum(1/(1+(r/{_R0})^6))", _CUTOFF))]
    runs = [(force, bench.observe(force, structure.positions, structure.box)) for force in forces]
    values = [force.getValues(context) for force, context in runs]
    require_close("The built-in switch", values[1], values[0], 5e-5 * values[0].max())
    plain, text = (measure(lambda run=run: run[0].getValues(run[1])) for run in runs)
    note = f"{text / plain:.2f} times the built-in one"
    return Row(f"Rational switch as text, {name}", text, plain * (1 if bench.on_gpu else 2), note=note)


def _time_averaged_q6(bench: Bench) -> Row:
    """The points are as dense as water's oxygens, and have 12 neighbors on average."""
    positions, box = make_gas(30_000, density=33.4)
    cutoff = 0.44
    q6 = od.Measure.steinhardt(6, f"CUBIC D_0={cutoff - 1e-9} D_MAX={cutoff}", "averaged")

    def compute() -> Any:
        return bench.analyzer.density(positions, q6, box=box)

    row = Row("Averaged Q6 of 30,000 points", measure(compute))
    if bench.has_peer("freud"):
        import freud

        freud.parallel.set_num_threads(int(bench.analyzer.properties.get("Threads", 0)))
        cell = freud.Box.from_matrix(box.T)
        order, points = freud.order.Steinhardt(6, average=True), positions - box.sum(0) / 2
        row.peers["freud"] = measure(lambda: order.compute((cell, points), {"r_max": cutoff}))
        # In single precision freud puts a few pairs on the other side of the cutoff.
        require_close("freud", np.nanquantile(np.abs(order.particle_order - compute()), 0.99), 0, 1e-5)
        row.target = None if bench.on_gpu else row.peers["freud"] / 5
    return row


def _time_local_q6(bench: Bench) -> Row:
    dhfr = bench.structures["DHFR"]
    shifts = np.indices((3, 3, 3)).reshape(3, -1).T @ dhfr.box
    oxygens = (shifts[:, None] + dhfr.positions[dhfr.is_water & dhfr.is_heavy]).reshape(-1, 3)
    force = od.DensityForce(_LOCAL_Q6, periodic=True)
    force.setEnergyFunction("rho")
    contexts = [bench.observe(each, oxygens, 3 * dhfr.box) for each in (force, od.DensityForce())]
    # Asking for the energy computes the forces too, and waits for them without a download. It also has OpenMM sum the
    # kinetic energy, which the idle Force times.
    whole, idle = (measure(lambda context=context: context.getState(energy=True)) for context in contexts)
    note = f"getState takes {whole * 1e6:,.0f} µs with it, and {idle * 1e6:,.0f} without"
    return Row(f"Local Q6 with forces, {len(oxygens):,} oxygens", whole - idle, bench.gpu_target(800e-6), note=note)


def _make_restraint(which: od.Measure, particles: Any, sources: Any, total: str) -> od.DensityForce:
    force = od.DensityForce(which, periodic=True)
    force.setParticles(np.flatnonzero(particles))
    force.setSources(np.flatnonzero(sources))
    force.setEnergyFunction(f"rho/{particles.sum()}", total=total)
    return force


def _time_restraints(bench: Bench) -> Iterator[Row]:
    dhfr = bench.structures["DHFR"]
    protein, oxygens = dhfr.is_heavy & ~dhfr.is_water, dhfr.is_heavy & dhfr.is_water
    restraints = [
        _make_restraint(od.Measure.coordination(_R0, cutoff=_CUTOFF), protein, oxygens, "100*(total-2)^2"),
        _make_restraint(_LOCAL_Q6, oxygens, oxygens, "1000*(total-0.1)^2"),
    ]
    simulations = [start_simulation(bench), *(start_simulation(bench, force) for force in restraints)]
    step, coordination, order = np.median(time_steps(simulations, _ROUNDS), axis=0)
    yield Row("DHFR step, restraint on the protein's summed coordination", coordination - step, 0.12 * step, step=step)
    yield Row("DHFR step, restraint on the waters' mean local Q6", order - step, 0.25 * step, step=step)


def run(bench: Bench) -> Iterator[Row]:
    """The restraints are timed on a GPU alone."""
    yield _time_switch_as_text(bench)
    yield _time_averaged_q6(bench)
    yield _time_local_q6(bench)
    if bench.on_gpu:
        yield from _time_restraints(bench)
