"""What was sent, what the server said of it, and what has gone wrong so far."""

import itertools
import logging
import threading
from collections import Counter


class Ledger:
    def __init__(self):
        self.most_copies = Counter()
        """By a record's id: how many times it was sent in a way that may have stored it."""
        self.acknowledged, self.bad = set(), set()
        self.counts, self.violations = Counter(), []
        self._ids, self._lock = itertools.count(1), threading.Lock()

    def new_id(self):
        return next(self._ids)

    def may_be_stored(self, ids):
        with self._lock:
            self.most_copies.update(ids)

    def count(self, what, more=1):
        with self._lock:
            self.counts[what] += more

    def violated(self, *violations):
        for violation in violations:
            logging.getLogger(__name__).error("violated: %s", violation)
        self.violations.extend(violations)
