"""``python -m openmmdensity`` is the ``openmm-density`` command."""

from .cli import program

if __name__ == "__main__":
    program()
