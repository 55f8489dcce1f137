"""Writes python/kernfit/models.py and docs/models.md from the models' declarations.

`scripts/develop` builds the extension and then runs this. With --check it writes nothing, and fails
if either file is stale.
"""

import json
import sys
import textwrap
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "python"))

from kernfit._native import declarations  # noqa: E402

Declared = dict[str, Any]

BASES = {"regression": "Regressor", "classification": "Classifier", "transformation": "Transformer"}

#: For each capability that has a mixin in `_capabilities`, how Python and the shell offer it.
OFFERS = {
    "Coefficients": ("`coef_`, `intercept_`, `coefficients()`", "the summary"),
    "Diagnostics": ("`diagnostics`", None),
    "Interval": ("`predict_formula_interval`", "`--formula-interval`"),
    "MeanInterval": ("`predict_mean_interval`", "`--mean-interval`"),
    "Deviation": ("`predict(return_std=True)`", "`--std`"),
    "Samples": ("`sample_y`", None),
    "Probability": ("`predict_proba`", "`--probabilities`"),
    "Decision": ("`decision_function`", "`--decision`"),
    "Slope": ("`predict_slopes`", "`--slopes`"),
    "Neighbors": ("`kneighbors`", "`--neighbors`"),
    "PartialFit": ("`partial_fit`", None),
    "SeveralTargets": ("a 2-D `y`", "`--target` repeated"),
}

#: The parameter that regressors have in Python alone: the shell calibrates by default.
CALIBRATE = {
    "name": "calibrate",
    "annotation": "bool",
    "default": False,
    "values": "True or False",
    "help": "Whether a regressor also fits five folds, to measure its error on new rows and to "
    "calibrate its prediction intervals. The shell does unless told `--no-calibrate`.",
}

#: Parameters that say how to run, and are not saved with a model.
RUNNING = [
    {
        "name": "n_jobs",
        "annotation": "int | None",
        "default": None,
        "values": "a whole number",
        "help": "The most threads to use. By default all cores, or a pool worker's share of them.",
    },
    {
        "name": "memory_limit",
        "annotation": "int | str | None",
        "default": None,
        "values": 'bytes, or a size such as "4GB"',
        "help": "Refuse work that needs more memory. By default three quarters of the machine's.",
    },
]

#: The like parameter of models that use the pairwise engine.
DEVICE = {
    "name": "device",
    "annotation": 'Literal["cpu", "gpu"]',
    "default": "cpu",
    "values": '"cpu" or "gpu"',
    "help": "Where `auto` and the neighbour and kernel models compute their sums and searches. "
    '"gpu" is an error without a GPU and a build that has the feature.',
}

EXAMPLES = {
    "regression": """\
>>> y = np.sin(X[:, 0]) + X[:, 1]
>>> model = kernfit.{cls}().fit(X, y)
>>> model.predict([[0.5, 1.0], [2.0, 0.0]]).shape
(2,)""",
    "classification": """\
>>> y = np.where(X[:, 0] > 0, "east", "west")
>>> model = kernfit.{cls}().fit(X, y)
>>> model.predict([[1.5, 0.0], [-1.5, 0.0]]).tolist()
['east', 'west']""",
    "transformation": """\
>>> model = kernfit.{cls}().fit(X)
>>> len(model.transform([[0.5, 1.0], [2.0, 0.0]]))
2""",
}


def literal(value: Any) -> str:
    return json.dumps(value) if isinstance(value, str) else repr(value)


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 92, initial_indent=indent, subsequent_indent=indent)


def paragraphs(model: Declared) -> list[str]:
    return [text for text in [model["summary"], *model["details"].split("\n\n")] if text]


def is_tuned(parameter: Declared) -> bool:
    return bool(parameter["default"] == "auto")


def is_pairwise(model: Declared) -> bool:
    names = {parameter["name"] for parameter in model["parameters"]}
    return model["name"] == "auto" or not names.isdisjoint({"kernel", "metric"})


def all_parameters(model: Declared) -> list[Declared]:
    calibrate, device = [CALIBRATE] * (model["task"] == "regression"), [DEVICE] * is_pairwise(model)
    return [*model["parameters"], *calibrate, *RUNNING, *device]


def docstring(model: Declared) -> str:
    lines = ["\n\n".join(map(wrapped, paragraphs(model))), "", "Parameters", "----------"]
    for parameter in all_parameters(model):
        name, default = parameter["name"], literal(parameter["default"])
        lines += [f"{name} : {parameter['values']}, default={default}"]
        lines += [wrapped(parameter["help"], "    ")]
    attributes = [
        (
            f"{parameter['name']}_",
            f"The `{parameter['name']}` that was used; it can be passed back.",
        )
        for parameter in filter(is_tuned, model["parameters"])
    ]
    if "Coefficients" in model["capabilities"]:
        attributes += [("coef_, intercept_", "The coefficients, in the columns' own units.")]
    if model["task"] == "classification":
        attributes += [("classes_ : ndarray", "The labels, sorted.")]
    attributes += [
        ("terms_ : list of str", "The encoded columns, such as `size` and `town[Ely]`."),
        ("notes_ : list of str", "What the fit had to say."),
        ("metrics_ : dict", "What is known of the error."),
        ("n_features_in_, feature_names_in_", "The training table's width, and its names if any."),
    ]
    lines += ["", "Attributes", "----------", *(f"{name}\n    {text}" for name, text in attributes)]
    lines += ["", "Examples", "--------", ">>> import kernfit, numpy as np"]
    lines += [">>> X = np.random.default_rng(0).normal(size=(60, 2))"]
    lines += [EXAMPLES[model["task"]].format(cls=model["class"])]
    return "\n".join(lines).replace("\\", "\\\\")


def python_class(model: Declared) -> str:
    mixins = [f"_capabilities.{name}" for name in OFFERS if name in model["capabilities"]]
    everything = all_parameters(model)
    lines = [
        f'"""{docstring(model)}\n"""',
        "",
        f"_name = {literal(model['name'])}",
        "_defaults: ClassVar[dict[str, Any]] = {",
        *(f"    {literal(p['name'])}: {literal(p['default'])}," for p in model["parameters"]),
        "}",
        "",
        "def __init__(",
        "    self,",
        *(f"    {p['name']}: {p['annotation']} = {literal(p['default'])}," for p in everything),
        ") -> None:",
        *(f"    self.{p['name']} = {p['name']}" for p in everything),
    ]
    # Only the first parameter may be given by position, as in `Ridge(0.1)`.
    first = lines.index("    self,") + 1
    lines.insert(first + (not everything[0]["common"]), "    *,")
    bases = ", ".join([*mixins, f"_tasks.{BASES[model['task']]}"])
    return f"class {model['class']}({bases}):\n" + textwrap.indent("\n".join(lines), "    ")


def python_module(models: list[Declared]) -> str:
    names = "".join(f"    {literal(name)},\n" for name in sorted(m["class"] for m in models))
    head = f'''\
"""A class for each model. Generated from the declarations by `scripts/develop`: do not edit."""

from typing import Any, ClassVar, Literal

from . import _capabilities, _tasks
from ._types import ByColumn, Values

__all__ = [  # noqa: RUF022, RUF100
{names}]'''
    return "\n\n\n".join([head, *map(python_class, models)]) + "\n"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in lines)


def parameter_table(parameters: list[Declared]) -> str:
    rows = [
        [f"`{p['name']}`", f"`{literal(p['default'])}`", p["values"], p["help"]] for p in parameters
    ]
    return table(["Parameter", "Default", "Takes", "Meaning"], rows)


def manual_section(model: Declared) -> list[str]:
    blocks = [f"## {model['name']}", f"`{model['class']}` in Python and Rust.", *paragraphs(model)]
    own = [parameter for parameter in model["parameters"] if not parameter["common"]]
    blocks += [parameter_table(own)] if own else []
    offers = [OFFERS[name] for name in OFFERS if name in model["capabilities"]]
    for place, ways in zip(["Python", "the shell"], zip(*offers, strict=True), strict=False):
        blocks += [f"More in {place}: {', '.join(filter(None, ways))}."] if any(ways) else []
    return blocks


def manual(models: list[Declared]) -> str:
    index = [[f"[`{m['name']}`](#{m['name']})", f"`{m['class']}`", m["summary"]] for m in models]
    common = [parameter for parameter in models[0]["parameters"] if parameter["common"]]
    blocks = [
        "<!-- Generated from the declarations by scripts/develop: do not edit. -->\n# Models",
        table(["`--model`", "Class", "What it does"], index),
        "A parameter has the same name everywhere: `n_neighbors` in Python and Rust is "
        "`--n-neighbors` in the shell, where `fit_intercept=False` is `--no-fit-intercept` and "
        '`n_jobs` is `--threads`. One that takes "auto" or a list chooses its own value.',
        "## Parameters of every model",
        parameter_table([*common, CALIBRATE, *RUNNING, DEVICE]),
        *(block for model in models for block in manual_section(model)),
    ]
    return "\n\n".join(blocks) + "\n"


def main() -> int:
    models = declarations()
    files = {"python/kernfit/models.py": python_module(models), "docs/models.md": manual(models)}
    for name, text in files.items():
        path = ROOT / name
        if path.exists() and path.read_text(encoding="utf-8") == text:
            continue
        if "--check" in sys.argv:
            print(f"{name} is stale: run scripts/develop and commit the result", file=sys.stderr)
            return 1
        path.write_text(text, encoding="utf-8")
        print(f"wrote {name}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
