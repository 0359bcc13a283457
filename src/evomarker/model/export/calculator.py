"""The model as one web page that works offline: a calculator, the formula and the card."""

from typing import Any

from evomarker.expression.describe import class_names, decision, describe
from evomarker.expression.nodes import Feature
from evomarker.expression.operators import OPERATORS
from evomarker.expression.printing import number
from evomarker.model.card import NOTICE, PREVALENCE_NOTE, card_rows, title
from evomarker.model.explain import named_terms
from evomarker.model.export.program import guarded_functions
from evomarker.model.export.rendering import render
from evomarker.model.file.expressions import expressions_part, node_part
from evomarker.model.inputs import Input, level_spellings
from evomarker.model.model import Model


def write(model: Model) -> str:
    expressions = model.expressions
    terms = named_terms(expressions, model.classes)
    data = {
        **expressions_part(expressions),
        "inputs": [_input(one) for one in model.inputs],
        "terms": [[heading.removeprefix("score: "), node_part(node)] for heading, node in terms],
        "classes": model.classes,
        "classNames": class_names(model),
        "scoreNames": model.outputs.scores,
        "outputs": [[name, node_part(node)] for name, node in model.outputs.equations],
        "risks": [
            one for one in model.outputs.columns.values() if one not in model.outputs.scores
        ],
    }
    return render(
        "calculator.html",
        model=model,
        data=data,
        number=number,
        functions=guarded_functions(OPERATORS, "javascript"),
        title=title(model),
        decision=decision(model),
        description=describe(model),
        card=card_rows(model),
        notice=NOTICE,
        prevalence_note=PREVALENCE_NOTE,
    )


def _input(one: Input) -> dict[str, Any]:
    return {
        "name": one.name,
        "fill": one.fill,
        "levels": list(level_spellings(one.levels).items()) if one.levels else None,
        "prepared": node_part(one.prepared(Feature(one.name))),
        "usual": one.usual,
    }
