"""A pair potential in PyTorch on a ragged batch, with forces and stress by autograd.

The batch holds crystals whose cells are smaller than the cutoff, a slab and a cluster, laid end to end. One call lists
the neighbors of all of them. The model then makes its own vectors from the list's indices and shifts, so that gradients
reach the positions and the boxes. Central differences, with a new list for every step, check both.
"""

import argparse

import numpy as np
import torch

import openmmdensity as od

#: Lennard-Jones parameters of argon and krypton in nm and kJ/mol, mixed by the Lorentz-Berthelot rules.
SIGMAS = np.add.outer([0.3405, 0.3636], [0.3405, 0.3636]) / 2
EPSILONS = np.sqrt(np.outer([0.996, 1.40], [0.996, 1.40]))
CUTOFFS = 2.5 * SIGMAS
#: For each system, its face-centred cubic cells along each axis, and the axes that are periodic.
SHAPES = {
    "one cell": ((1, 1, 1), (True, True, True)),
    "crystal": ((3, 2, 2), (True, True, True)),
    "slab": ((2, 2, 2), (True, True, False)),
    "cluster": ((2, 2, 1), (False, False, False)),
}
LATTICE_CONSTANT = 0.55
STEP = 1e-6

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--platform", help="CUDA, OpenCL, CPU or Reference (default: the fastest)")
args = parser.parse_args()

analyzer = od.Analyzer(args.platform)
on_gpu = analyzer.platform == "CUDA" and torch.cuda.is_available()
torch.set_default_device("cuda" if on_gpu else "cpu")
torch.set_default_dtype(torch.float64)
random = np.random.default_rng(0)

parts, cells = [], []
for counts, _ in SHAPES.values():
    sites = np.argwhere(np.indices(2 * np.array(counts)).sum(axis=0) % 2 == 0) / 2
    shear = LATTICE_CONSTANT * (np.eye(3) + random.normal(0, 0.02, (3, 3)))
    parts.append(sites @ shear + random.normal(0, 0.01, sites.shape))
    cells.append(np.diag(counts) @ shear)
systems = np.cumsum([0, *map(len, parts)])
periodic = [axes for _, axes in SHAPES.values()]
types = torch.tensor(random.integers(0, 2, systems[-1]))
system_of = torch.tensor(np.repeat(np.arange(len(parts)), np.diff(systems)))
sigmas, epsilons, cutoffs = torch.tensor(SIGMAS), torch.tensor(EPSILONS), torch.tensor(CUTOFFS)
start_positions, start_boxes = torch.tensor(np.vstack(parts)), torch.tensor(np.array(cells))


def compute_energies(positions: torch.Tensor, strains: torch.Tensor) -> torch.Tensor:
    """The energy of each system, after its atoms and its box are deformed by its strain."""
    positions = positions + torch.einsum("na,nab->nb", positions, strains[system_of])
    boxes = start_boxes + start_boxes @ strains
    neighbors = analyzer.neighbors(
        positions,
        CUTOFFS,
        types=types,
        systems=systems,
        box=boxes,
        periodic=periodic,
        half=True,
        shifts=True,
        device=on_gpu,
    )
    i, j = torch.from_dlpack(neighbors.edgeIndex())
    shifts = torch.from_dlpack(neighbors.shifts).to(positions.dtype)
    vectors = positions[j] - positions[i] + torch.einsum("ma,mab->mb", shifts, boxes[system_of[i]])

    r, pair = vectors.norm(dim=1), (types[i], types[j])
    power = (sigmas[pair] / r) ** 6
    fade = (1 - (r / cutoffs[pair]) ** 8) ** 2  # Energy and force reach zero at the cutoff.
    return torch.zeros(len(parts)).index_add(0, system_of[i], 4 * epsilons[pair] * power * (power - 1) * fade)


positions = start_positions.clone().requires_grad_()
strains = torch.zeros(len(parts), 3, 3, requires_grad=True)
energies = compute_energies(positions, strains)
gradient, strain_gradient = torch.autograd.grad(energies.sum(), (positions, strains))
forces = -gradient
volumes = torch.linalg.det(start_boxes).abs()[:, None, None]
stresses = strain_gradient / volumes


def differentiate(moves: torch.Tensor, deformations: torch.Tensor) -> torch.Tensor:
    """The slope of each system's energy along a direction. Systems are independent, so all can move at once."""
    ahead, behind = (compute_energies(start_positions + h * moves, h * deformations) for h in (STEP, -STEP))
    return (ahead - behind) / (2 * STEP)


force_errors, stress_errors = torch.zeros(len(parts)), torch.zeros(len(parts))
for a in range(3):
    for atom in range(np.diff(systems).max()):
        atoms = torch.tensor(np.minimum(systems[:-1] + atom, systems[1:] - 1))
        moves = torch.zeros_like(start_positions)
        moves[atoms, a] = 1
        errors = differentiate(moves, torch.zeros_like(strains)) + forces[atoms, a]
        force_errors = torch.maximum(force_errors, errors.abs())
    for b in range(3):
        deformations = torch.zeros_like(strains)
        deformations[:, a, b] = 1
        errors = differentiate(torch.zeros_like(start_positions), deformations) / volumes[:, 0, 0] - stresses[:, a, b]
        stress_errors = torch.maximum(stress_errors, errors.abs())

print(f"{len(parts)} systems of {systems[-1]} atoms in all, on the {analyzer.platform} platform")
print("Units are kJ/mol and nm. The errors are the largest differences between autograd and central differences.\n")
print("system      atoms      energy   largest force   error   largest stress   error")
for s, name in enumerate(SHAPES):
    own = forces[systems[s] : systems[s + 1]]
    print(
        f"{name:10}{len(own):7d}{energies[s].item():12.4f}{own.abs().max().item():16.4f}{force_errors[s].item():8.0e}"
        f"{stresses[s].abs().max().item():17.4f}{stress_errors[s].item():8.0e}"
    )
if max(force_errors.max(), stress_errors.max()) > 1e-5:
    raise SystemExit("autograd and central differences disagree")
