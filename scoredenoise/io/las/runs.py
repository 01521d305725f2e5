"""Records of runs, each a VLR of JSON."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .envelope import Envelope, Record

_RUN = b"scoredenoise", 1


def read_runs(envelope: Envelope) -> tuple[Mapping[str, Any], ...]:
    return tuple(_parsed(record.data) for record in envelope.records if record.key[0] == _RUN[0])


def with_run(envelope: Envelope, run: Mapping[str, Any]) -> Envelope:
    record = Record(0, *_RUN, b"Denoising run (JSON)", json.dumps(run, allow_nan=False).encode())
    return replace(envelope, vlrs=(*envelope.vlrs, record))


def _parsed(data: bytes) -> Mapping[str, Any]:
    try:
        run = json.loads(data.rstrip(b"\0"))
    except ValueError, RecursionError:
        return {}
    return run if isinstance(run, dict) else {}
