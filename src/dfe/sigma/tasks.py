"""What a sandbox is asked to do with Sigma. pySigma is loaded only there."""

from collections.abc import Mapping, Sequence

from dfe.model.sigma import SigmaReading


def read_all(_: object, texts: Sequence[str], placeholders: Mapping[str, Sequence[str]]) -> list[SigmaReading]:
    from dfe.sigma.reading import read

    return [read(text, placeholders) for text in texts]
