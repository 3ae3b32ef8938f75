"""Brute force in NumPy for formulas, a formula that uses the whole language, and seeded random ones."""

import itertools

import numpy as np
import openmm
from coresamples import make_system
from scipy.interpolate import CubicSpline

import openmmdensity as od

SKEW = np.array([[1, 0, 0], [0.3, 1, 0], [-0.2, 0.4, 1]])


def list_shifts(box, reach=2):
    return np.zeros((1, 3)) if box is None else np.array([*itertools.product(range(-reach, reach + 1), repeat=3)]) @ box


class Pairs:
    """Every atom i with each source j: at all images within the cutoff, or without one at the nearest."""

    def __init__(self, x, box=None, cutoff=None, sources=None, groups=None, weights=None, reach=2):
        self.size, sources = len(x), np.arange(len(x)) if sources is None else np.asarray(sources, int)
        found = []
        for i in range(len(x)):
            delta = x[sources] - x[i]
            delta = delta if box is None else delta - np.round(delta @ np.linalg.inv(box)) @ box
            d = delta[:, None] + list_shifts(box, reach)
            r = np.linalg.norm(d, axis=2)
            counts = r < cutoff if cutoff else r == r.min(axis=1, keepdims=True)
            counts &= (sources != i)[:, None] | (r > 0) if groups is None else (groups[sources] != groups[i])[:, None]
            found.append((np.full(counts.sum(), i), sources[np.nonzero(counts)[0]], d[counts]))
        self.i, self.j, self.d = map(np.concatenate, zip(*found, strict=True))
        self.r = np.linalg.norm(self.d, axis=1)
        self._weights = 1 if weights is None else weights[self.j]

    def sum(self, terms):
        return np.bincount(self.i, terms * self._weights * np.ones(len(self.i)), self.size)


class Rich:
    """Two stages, both sides' parameters and positions, vectors, a global parameter and two tables."""

    TEXT = (
        "k*sum(s*f(r)*(n2-n1/2)*cos(3*dz+dx)*mix(kind1,kind2)*h2)/(1+n)+charge*h+periodicdistance(x,y,z,0.1,0.2,0.3);"
        "n=sum(s*charge2^2*(1+dy)); h=1/(1+z^2); s=(1-tanh(r/length))^2; length=0.2*k"
    )
    KNOTS, MIX = np.linspace(0, 3, 40), np.array([[1, 2], [-0.5, 3]])

    def __init__(self, size, k=1.5):
        random = np.random.default_rng(size)
        self.parameters = {
            "k": k,
            "charge": random.uniform(-1, 1, size),
            "kind": random.integers(0, 2, size),
            "f": openmm.Continuous1DFunction(np.cos(4 * self.KNOTS), 0, 3),
            "mix": openmm.Discrete2DFunction(2, 2, self.MIX.T.ravel()),
        }

    def compute(self, x, box=None, cutoff=None, particles=None, sources=None, atoms=slice(None), **options):
        k, charge, kind = self.parameters["k"], self.parameters["charge"][atoms], self.parameters["kind"][atoms]
        p = Pairs(x, box, cutoff, particles if sources is None else sources, **options)
        s, h = (1 - np.tanh(p.r / (0.2 * k))) ** 2, 1 / (1 + x[:, 2] ** 2)
        f = np.where(p.r <= 3, CubicSpline(self.KNOTS, np.cos(4 * self.KNOTS), bc_type="natural")(p.r), 0)
        n = p.sum(s * charge[p.j] ** 2 * (1 + p.d[:, 1]))
        terms = s * f * (n[p.j] - n[p.i] / 2) * np.cos(3 * p.d[:, 2] + p.d[:, 0]) * self.MIX[kind[p.i], kind[p.j]]
        distances = np.linalg.norm(x[:, None] - [0.1, 0.2, 0.3] + list_shifts(box, 3), axis=2).min(axis=1)
        values = k * p.sum(terms * h[p.j]) / (1 + n) + charge * h + distances
        return values if particles is None else values[particles]


def make_force(measure, parameters=None, energy="rho", total=None, periodic=False, **selection):
    force = od.DensityForce(measure, periodic)
    force.setEnergyFunction(energy, total=total)
    for name, value in (parameters or {}).items():
        if isinstance(value, openmm.TabulatedFunction):
            force.addTabulatedFunction(name, value)
        elif np.ndim(value):
            force.addPerParticleParameter(name, value)
        else:
            force.addGlobalParameter(name, value)
            force.addEnergyParameterDerivative(name)
    for name, value in selection.items():
        getattr(force, f"set{name.title()}")(value)
    return force


def evaluate(context):
    """The energy, the forces and the derivatives."""
    state = context.getState(energy=True, forces=True, parameterDerivatives=True)
    energy, forces = state.getPotentialEnergy()._value, state.getForces(asNumpy=True)._value
    return energy, forces, dict(state.getEnergyParameterDerivatives())


def start_on_reference(x, force, box=None):
    platform = openmm.Platform.getPlatformByName("Reference")
    context = openmm.Context(make_system(len(x), force, box=box), openmm.VerletIntegrator(0.001), platform)
    context.setPositions(x)
    return context


def as_floats(x):
    """Positions that a Context holds exactly in any precision."""
    return x.astype(np.float32).astype(np.float64)


def assert_close(values, expected, bound):
    """The bound is relative to the largest."""
    assert np.abs(expected).max() > 0
    np.testing.assert_allclose(values, expected, rtol=0, atol=bound * np.abs(expected).max(), equal_nan=False)


def force_bound(target):
    return 1e-8 if target.is_double else 2e-4


def assert_finite_differences(energy_of, x, forces, bound, atoms=range(3), step=1e-6):
    """Along a seeded direction for each of some atoms, and one for all together."""
    random = np.random.default_rng(0)
    for atom in [*atoms, slice(None)]:
        direction = np.zeros_like(x)
        direction[atom] = random.normal(size=direction[atom].shape)
        direction /= np.linalg.norm(direction)
        slope = (energy_of(x + step * direction) - energy_of(x - step * direction)) / (2 * step)
        assert abs(np.sum(forces * direction) + slope) <= max(bound, 1e-6) * np.abs(forces).max()


#: Every function of OpenMM's, each with a value near 1 and a slope for any arguments near 1.
SHAPES = (  # noqa: SIM905
    "(A+B) (A-B) (A*B) (A/(2+B^2)) (-A) sqrt(1+A^2) exp(-A^2) log(2+A^2) sin(A) cos(A) tan(sin(A)/2) sec(sin(A)) "
    "csc(1.5+sin(A)/2) cot(1.5+sin(A)/2) asin(sin(A)/2) acos(cos(A)/2) atan(A) atan2(A,2+B^2) sinh(sin(A)) "
    "cosh(sin(A)) tanh(A) erf(A) erfc(A) min(A,B) max(A,B) abs(A) square(sin(A)) cube(cos(A)) recip(2+A^2) "
    "((2+sin(A))^cos(B)) ((2+sin(A))^-2.5) ((2+sin(A))^-3) select(step(A-0.4),A,B) (A+floor(B/7+0.3)) "
    "(A-ceil(B/7+0.3)) (A+delta(B)) wave(A) sheet(A,B)"
).split()


def make_tables():
    random = np.random.default_rng(0)
    wave = openmm.Continuous1DFunction(np.cos(np.linspace(0, 2 * np.pi, 9)), -1, 2, True)
    return {"wave": wave, "sheet": openmm.Continuous2DFunction(4, 5, random.normal(size=20), -20, 20, -25, 25)}


def write_random(random, names, depth):
    """An expression in some names."""
    if depth == 0:
        return f"({random.choice(names)}*{random.uniform(0.5, 1.5):.3f})"
    a, b = write_random(random, names, depth - 1), write_random(random, names, depth - 1)
    return str(random.choice(SHAPES)).replace("A", a).replace("B", b)
