"""Rank 2 enters a barrier that the others skip. Each rank leaves its pid in a file first."""

import os
from pathlib import Path

from mpi4py import MPI

world = MPI.COMM_WORLD


def write_checkpoint():
    world.barrier()  # odd


def residual():
    return world.allreduce(1)  # others


residual()
Path(f"pid.{world.rank}").write_text(f"{os.getpid()}\n")
if world.rank == 2:
    write_checkpoint()
residual()
