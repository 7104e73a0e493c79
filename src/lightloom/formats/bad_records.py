"""The one rule for files that a program wrote: a few bad records are skipped, and many refused."""

from collections import Counter

from lightloom.errors import InputError

_ALWAYS_BORNE = 10
_SHARE_BORNE = 0.1


class BadRecords:
    """A count of the records that could not be read, by reason."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._first = ""

    def add(self, reason: str, message: object) -> None:
        """Count one. `message` is what its refusal would say: the place, value and remedy."""
        self.counts[reason] += 1
        self._first = self._first or str(message)

    def check(self, good: int) -> Counter[str]:
        """Return the counts, or refuse a file that has no good record or too many bad ones."""
        bad = self.counts.total()
        if bad and (not good or bad > max(_ALWAYS_BORNE, _SHARE_BORNE * (good + bad))):
            share = f" ({bad:,} of {good + bad:,} records are bad)" if bad > 1 else ""
            raise InputError(self._first + share)
        return self.counts
