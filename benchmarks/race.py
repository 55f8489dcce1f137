"""Races kernfit against its peers, each in a process of its own, and checks the answers."""

import argparse
import fnmatch
import sys

from harness.job import ROOT, all_jobs
from harness.racing import Options, race


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help="JOB or JOB/CASE, with * for any text; default all"
    )
    parser.add_argument("--list", action="store_true", help="list the jobs and their cases")
    parser.add_argument("--cached", action="store_true", help="reuse the peers' earlier times")
    parser.add_argument("--only", nargs="+", help="only these entrants, such as python or rust")
    arguments = parser.parse_args()

    def wanted(*names: str) -> bool:
        patterns = arguments.names or ["*"]
        return any(fnmatch.fnmatchcase(name, pattern) for name in names for pattern in patterns)

    chosen = [
        (job, cases)
        for job in all_jobs().values()
        if (cases := [case for case in job.cases if wanted(job.name, f"{job.name}/{case}")])
    ]
    if not chosen:
        parser.error("no job has such a name: see --list")
    sound = True
    for job, cases in chosen:
        print(f"\n{job.name}: {job.title}", flush=True)
        for case in cases:
            if arguments.list:
                print(f"  {case}")
            else:
                sound &= race(job, case, Options(arguments.cached, arguments.only))
    return 0 if sound else 1


if __name__ == "__main__":
    # A reference may ask kernfit what it chose.
    sys.path.insert(0, str(ROOT / "python"))
    sys.exit(main())
