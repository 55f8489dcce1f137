from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]


def real_table(name):
    """A table from examples/, or else from the shared data, which not every checkout has."""
    for folder in [ROOT / "examples", ROOT.parent / "shared" / "data" / "real"]:
        if (folder / f"{name}.csv").exists():
            return folder / f"{name}.csv"
    pytest.skip(f"../shared has no {name}.csv")


@pytest.fixture
def penguins():
    frame = pd.read_csv(real_table("penguins")).dropna(ignore_index=True)
    return frame.drop(columns="body_mass_g"), frame["body_mass_g"]


@pytest.fixture
def arrays():
    rng = np.random.default_rng(0)
    X = rng.integers(-50, 50, size=(80, 3)).astype(float)
    return X, X @ [1.0, -2.0, 0.5] + rng.normal(size=80)
