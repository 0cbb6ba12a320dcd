"""Four ranks over gloo, of which one goes wrong as the first argument says. Each dumps its flight recorder."""

import os
import sys
import threading
import time
from datetime import timedelta

import torch
import torch.distributed as dist

FAULT, RANK = sys.argv[1], int(os.environ["RANK"])


def dump():
    recorder = torch._C._distributed_c10d
    with open(f"{FAULT}/trace_rank_{RANK}", "wb") as file:
        file.write(recorder._dump_fr_trace())
    with open(f"{FAULT}/trace_rank_{RANK}.json", "wb") as file:
        file.write(recorder._dump_fr_trace_json())


def average(gradients, group=None):
    dist.all_reduce(gradients, group=group)


def save():
    dist.broadcast(torch.ones(8), src=0)


def step(number, pair):
    fault = FAULT if number == 2 else None
    if fault == "chain" and RANK == 3:
        time.sleep(60)
    dist.all_gather([torch.ones(2), torch.ones(2)], torch.ones(2), group=pair)
    if fault == "kind" and RANK == 2:
        save()
    if fault in ("absent", "late") and RANK == 1:
        time.sleep(60)
    size = 6 if fault == "size" and RANK == 0 else 8
    kind = torch.int32 if fault == "type" and RANK == 3 else torch.float32
    average(torch.ones(size, dtype=kind))


def watchdog():
    time.sleep(4)
    dump()
    time.sleep(1)
    os._exit(0)


store = dist.FileStore(f"{FAULT}.store", 4)
dist.init_process_group("gloo", store=store, rank=RANK, world_size=4, timeout=timedelta(seconds=90))
pairs = [dist.new_group(ranks) for ranks in ([0, 1], [2, 3])]
dist.barrier()
if FAULT == "late":
    dist.distributed_c10d._set_pg_timeout(timedelta(seconds=1))
threading.Thread(target=watchdog).start()
for number in range(3):
    step(number, pairs[RANK // 2])
