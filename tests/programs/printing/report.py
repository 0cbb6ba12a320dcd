"""Prints lines like: loss became nan at step 7"""

import logging
import sys


def here():
    frame = sys._getframe(1)
    print("@", frame.f_code.co_filename, frame.f_lineno)


def load(shard):
    here(); raise ValueError(
        "shard {} has {count} samples, "
        "which is fewer than one batch".format(shard, count=3)
    )


logging.basicConfig(stream=sys.stdout, format="%(asctime)s - %(name)s - %(levelname)s - %(message)s")
loss, step, sizes = float("nan"), 7, {"batch": 64}
here(); print(f"loss became {loss:.3f} at step {step}")
here(); print(f"cannot split {sizes['batch']} over {{3}} devices, {step=}")
here(); logging.warning("checkpoint %s is older than %d steps", "last.pt", 500)
here(); print("gradient norm", 1e9, "is clipped to", 1.0)
here(); print("""the tokenizer has no padding token
so sequences are cut to %d items""" % 512)
try:
    load(4)
except ValueError as error:
    print("ValueError:", error)
