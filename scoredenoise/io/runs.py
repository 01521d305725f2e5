"""The record of a run that an output carries, in the formats that have a place for one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ..cloud import Cloud, Layout


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordedLayout(Layout):
    runs: tuple[Mapping[str, Any], ...] = ()
    """The records that the file holds, the oldest first. One that cannot be read is empty."""


@dataclass(frozen=True, eq=False)
class RecordedCloud(Cloud):
    """A cloud with the record of the run that made it, for a writer to add to those that the file had."""

    run: Mapping[str, Any] = field(default_factory=dict)


def recorded(cloud: Cloud, run: Mapping[str, Any]) -> RecordedCloud:
    """The cloud with a record, whose values are JSON's."""
    return RecordedCloud(**{part.name: getattr(cloud, part.name) for part in fields(Cloud)}, run=run)


def earlier_runs(cloud: Cloud) -> tuple[Mapping[str, Any], ...]:
    """The records in the file that a cloud was read from."""
    return cloud.layout.runs if isinstance(cloud.layout, RecordedLayout) else ()
