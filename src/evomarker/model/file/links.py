"""The part of a model's document that leads from scores to risks."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from evomarker.expression.nodes import Feature
from evomarker.model.file import Document, damaged
from evomarker.model.hazard import HazardLink
from evomarker.model.outputs import Link
from evomarker.outcomes.horizons import Unit


class _Logistic(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    kind: Literal["logistic"]
    slope: FiniteFloat
    intercepts: tuple[FiniteFloat, ...]


class _Hazards(_Logistic):
    kind: Literal["proportional hazards"]  # type: ignore[assignment]
    intercepts: tuple[FiniteFloat]
    unit: Unit | None
    competing: bool
    # A list, since the order matters and the checksum ignores that of keys.
    horizons: Annotated[
        list[tuple[Annotated[str, Field(pattern=r"^[0-9.e+-]+$")], float]], Field(min_length=1)
    ]
    times: tuple[FiniteFloat, ...]
    baselines: tuple[tuple[FiniteFloat, ...], ...]
    strata: list[tuple[str, str]]
    odds_shift: FiniteFloat


LinkPart = Annotated[_Logistic | _Hazards, Field(discriminator="kind")]


def link_part(link: Link) -> Document:
    if not isinstance(link, HazardLink):
        return {"kind": "logistic", "slope": link.slope, "intercepts": link.intercepts}
    return {
        "kind": "proportional hazards",
        **vars(link),
        "horizons": list(link.horizons.items()),
        "strata": [(one.marker, one.level) for one in link.strata],
    }


def link_from(part: LinkPart, features: tuple[Feature, ...]) -> Link:
    """`features` are the scorer's, which reads every stratum."""
    if not isinstance(part, _Hazards):
        return Link(part.slope, part.intercepts)
    strata, horizons = tuple(Feature(*one) for one in part.strata), dict(part.horizons)
    rises = np.diff([part.times, *part.baselines], prepend=0)
    if not (
        len(rises) == len(strata) + 2
        and (rises >= 0).all()
        and set(horizons.values()) <= set(part.times)
        and set(strata) <= set(features)
    ):
        raise damaged("its baseline hazard does not fit its horizons or its strata")
    fields: Document = {
        **part.model_dump(exclude={"kind"}),
        "strata": strata,
        "horizons": horizons,
    }
    return HazardLink(**fields)
