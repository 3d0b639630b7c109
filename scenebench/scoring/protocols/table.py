"""The protocols by name."""

from scenebench.errors import SceneBenchError
from scenebench.records.question import Question
from scenebench.scoring.protocol import Protocol
from scenebench.scoring.protocols.noregeo import NOREGEO
from scenebench.scoring.protocols.q_spatial import Q_SPATIAL
from scenebench.scoring.protocols.vsi_bench import VSI_BENCH
from scenebench.scoring.settings import ScoreSettings

PROTOCOLS = {
    "scenebench": Protocol(),
    "noregeo": NOREGEO,
    "q-spatial": Q_SPATIAL,
    "vsi-bench": VSI_BENCH,
}


def protocol_name(first: Question, settings: ScoreSettings) -> str:
    """Chosen by the settings, or else by the field `protocol` of a set's first question."""
    name = settings.protocol or str(first.extra.get("protocol") or "scenebench")
    if name not in PROTOCOLS:
        raise SceneBenchError(f"{name!r} is not a protocol. Use one of {', '.join(PROTOCOLS)}.")
    return name
