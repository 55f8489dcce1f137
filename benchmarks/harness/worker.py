"""`python -m harness.worker JOB ENTRANT FOLDER` runs one entrant, and leaves its result there."""

import sys
from pathlib import Path

import numpy as np

from .job import Data, Unavailable, all_jobs

#: The exit code of an entrant that this machine cannot run.
UNAVAILABLE = 3


def main(name: str, entrant: str, folder: Path) -> int:
    job = all_jobs()[name]
    X, y, Q = (np.fromfile(folder / f"{array}.f64") for array in "XyQ")
    X = X.reshape(len(y), -1)
    try:
        seconds, answers = (job.ours | job.peers)[entrant](
            Data(X, y, Q.reshape(-1, X.shape[1]), folder)
        )
    except (Unavailable, ModuleNotFoundError) as lack:
        print(lack, file=sys.stderr)
        return UNAVAILABLE
    np.savez(folder / "result.npz", seconds=seconds, answers=answers)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
