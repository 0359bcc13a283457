"""What a study folder of version 1 left unsaid: its learners were known by their configs."""

from typing import Any

_NAMES = {
    "boolean_gp": "Boolean rule",
    "symbolic_gp": "free-form formula",
    "panel_linear": "linear panel",
    "panel_knn": "nearest-neighbour panel",
    "panel_ann": "neural network panel",
    "panel_svm": "SVM panel",
    "m3gp": "M3GP",
    "gsgp": "geometric semantic GP",
    "svm_k1": "linear SVM",
    "svm_k2": "quadratic SVM",
    "svm_k3": "cubic SVM",
    "mlp": "neural network",
    "forest": "random forest",
    "linear": "linear regression",
    "logistic": "logistic regression",
    "boosting": "gradient boosting",
    "signature_score": "signature score",
    "best_marker": "best single marker",
    "missingness": "missing values alone",
    "majority": "commonest class",
}
_NULL = ("majority", "missingness")
_SIMPLE = ("best_marker", "linear", "logistic")
_READABLE = (*_SIMPLE, "formula", "boolean_gp", "symbolic_gp", "panel_linear", "m3gp")


def about(model: str) -> dict[str, Any]:
    """What the learner of this config would declare."""
    return {
        "name": _NAMES.get(model, model),
        "description": "",
        "role": "null" if model in _NULL else "readable" if model in _READABLE else "black box",
        "selects_markers": model not in (*_NULL, "forest", "boosting"),
        "baseline": model in (*_NULL, *_SIMPLE, "signature_score"),
        "single_marker": model == "best_marker",
        "featured": model == "formula",
    }
