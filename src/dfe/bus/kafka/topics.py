"""The topics: making them, how they differ from the settings, and how far each has been read."""

import time
from collections.abc import Collection, Iterable
from typing import Any

from confluent_kafka import ConsumerGroupTopicPartitions, IsolationLevel, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    OffsetSpec,
    ResourceType,
)

from dfe.bus.kafka.clients import ASK_SECS, Clients
from dfe.errors import Busy
from dfe.model.dead_letter import KEPT_DAYS
from dfe.model.names import is_dead_letter_topic

NOTES, RECEIPTS, MEMORIES = OWN_TOPICS = "dfe_notes", "dfe_receipts", "dfe_memories"
GROUP, ARCHIVERS, FETCHERS = "dfe", "dfe-archiver", "dfe-fetcher"
"""Loaders and transforms are one group, so a topic that passes from one to the other keeps its offsets."""

Partition = tuple[str, int]

_MINUTE_MS, _HOUR_MS = 60_000, 3_600_000
_LISTING_KEPT_SECS = 5
_SHORT_SEGMENTS = {"segment.ms": 5 * _MINUTE_MS, "segment.bytes": 64 << 20}
_OF_OWN_TOPICS: dict[str, dict[str, Any]] = {
    NOTES: {"cleanup.policy": "compact", **_SHORT_SEGMENTS},
    MEMORIES: {"cleanup.policy": "compact", **_SHORT_SEGMENTS},
    RECEIPTS: {"retention.ms": 15 * _MINUTE_MS, **_SHORT_SEGMENTS},
}


class Topics:
    """Each call raises `Busy` if the brokers do not answer."""

    def __init__(self, clients: Clients) -> None:
        self._clients, self._settings, self._admin = clients, clients.settings, clients.admin()
        self._listing: tuple[float, Any] | None = None

    def counts(self, fresh: bool = False) -> dict[str, int]:
        """Of each topic's partitions."""
        return {name: len(topic.partitions) for name, topic in self._listed(fresh).topics.items() if topic.partitions}

    def partitions(self, topics: Iterable[str]) -> list[Partition]:
        counts = self.counts()
        return [(topic, number) for topic in topics for number in range(counts.get(topic, 0))]

    def ensure(self, topics: Collection[str], fresh: bool = False) -> list[str]:
        """Make those that are missing, and return their names."""
        if not fresh and self.counts().keys() >= set(topics):
            return []
        missing = sorted(set(topics) - self.counts(fresh=True).keys())
        new = [
            NewTopic(each, self._partitions_of(each), self._replication(), config=self._config(each))
            for each in missing
        ]
        if new:
            self._results(self._admin.create_topics(new, request_timeout=2 * ASK_SECS), KafkaError.TOPIC_ALREADY_EXISTS)
        deadline = time.monotonic() + ASK_SECS
        while self.counts(fresh=bool(new)).keys() & missing != set(missing):  # A broker learns of them a moment later.
            if time.monotonic() > deadline:
                raise self._clients.away("the topics that were made are not listed")
            time.sleep(0.02)
        return missing

    def drift(self, topics: Collection[str]) -> dict[str, dict[str, tuple[str, str]]]:
        """For each that exists, what is not as the settings ask: what they ask, and what it is."""
        listed = self._listed(fresh=True).topics
        resources = [ConfigResource(ResourceType.TOPIC, topic) for topic in topics if topic in listed]
        described = (
            self._results(self._admin.describe_configs(resources, request_timeout=ASK_SECS)) if resources else {}
        )
        found = {}
        for resource, config in described.items():
            topic, partitions = resource.name, listed[resource.name].partitions.values()
            pairs = {key: (value, config[key].value) for key, value in self._config(topic).items() if key in config}
            if len(partitions) < self._partitions_of(topic):
                pairs["partitions"] = str(self._partitions_of(topic)), str(len(partitions))
            pairs["replication"] = str(self._replication()), str(min(len(each.replicas) for each in partitions))
            found[topic] = {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}
        return found

    def update(self, topics: Collection[str]) -> list[str]:
        """Mend all drift but that of replication, which takes a reassignment. Returns the topics that were changed."""
        changed = []
        for topic, drift in self.drift(topics).items():
            # With too few replicas, to ask for more in sync would stop every write.
            left = ("partitions", "replication", *["min.insync.replicas"] * ("replication" in drift))
            entries = [
                ConfigEntry(key, wanted, incremental_operation=AlterConfigOpType.SET)
                for key, (wanted, _) in drift.items()
                if key not in left
            ]
            if entries:
                resource = ConfigResource(ResourceType.TOPIC, topic, incremental_configs=entries)
                self._results(self._admin.incremental_alter_configs([resource], request_timeout=ASK_SECS))
            if "partitions" in drift:
                more = NewPartitions(topic, self._partitions_of(topic))
                self._results(self._admin.create_partitions([more], request_timeout=ASK_SECS))
            changed += [topic] * bool(entries or "partitions" in drift)
        return changed

    def remove(self, topics: Collection[str]) -> None:
        if topics:
            asked = self._admin.delete_topics(list(topics), request_timeout=2 * ASK_SECS)
            self._results(asked, KafkaError.UNKNOWN_TOPIC_OR_PART)
            self._listing = None

    def ends(
        self, partitions: Collection[Partition], earliest: bool = False, readable: bool = False
    ) -> dict[Partition, int]:
        """Past open transactions too, unless only what is `readable` is asked for."""
        if not partitions:
            return {}
        spec = OffsetSpec.earliest() if earliest else OffsetSpec.latest()  # type: ignore[no-untyped-call]
        asked = self._admin.list_offsets(
            {TopicPartition(*each): spec for each in partitions},
            isolation_level=IsolationLevel.READ_COMMITTED if readable else IsolationLevel.READ_UNCOMMITTED,
            request_timeout=ASK_SECS,
        )
        found = self._results(asked, KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_TOPIC)
        return {(each.topic, each.partition): answer.offset for each, answer in found.items()}

    def committed(self, group: str) -> dict[Partition, tuple[int, str]]:
        """Each offset, with its metadata."""
        asked = self._admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)], request_timeout=ASK_SECS)
        found = self._results(asked, KafkaError.GROUP_ID_NOT_FOUND).get(group)
        return {
            (each.topic, each.partition): (each.offset, each.metadata or "")
            for each in (found and found.topic_partitions) or ()
            if each.offset >= 0
        }

    def move(self, group: str, offsets: dict[Partition, int]) -> None:
        """The group must have no members."""
        moved = ConsumerGroupTopicPartitions(group, [TopicPartition(*each, offset) for each, offset in offsets.items()])
        answer = self._results(self._admin.alter_consumer_group_offsets([moved], request_timeout=ASK_SECS))[group]
        if error := next((each.error for each in answer.topic_partitions if each.error), None):
            raise self._clients.away(error.str())

    def _listed(self, fresh: bool = False) -> Any:
        if fresh or not (listing := self._listing) or time.monotonic() > listing[0]:
            admin = self._admin
            try:
                listed = admin.list_topics(timeout=ASK_SECS)
            except KafkaException as error:
                raise self._failed(admin, error) from None
            self._listing = listing = time.monotonic() + _LISTING_KEPT_SECS, listed
        return listing[1]

    def _results(self, futures: dict[Any, Any], *harmless: int) -> dict[Any, Any]:
        admin, results = self._admin, {}
        for key, future in futures.items():
            try:
                results[key] = future.result(3 * ASK_SECS)
            except KafkaException as error:
                if error.args[0].code() not in harmless:
                    raise self._failed(admin, error) from None
            except TimeoutError:
                raise self._clients.away("no answer came") from None
        return results

    def _failed(self, admin: Any, error: KafkaException) -> Busy:
        admin.poll(0)  # So that it says what it has to complain of.
        if admin is self._admin:
            self._admin, self._listing = self._clients.admin(), None
        return self._clients.away(error.args[0].str())

    def _partitions_of(self, topic: str) -> int:
        return 1 if topic in OWN_TOPICS or is_dead_letter_topic(topic) else self._settings.partitions

    def _replication(self) -> int:
        return min(self._settings.replication, len(self._listed().brokers))

    def _config(self, topic: str) -> dict[str, str]:
        hours = KEPT_DAYS * 24 if is_dead_letter_topic(topic) else self._settings.retention_hours
        config = {
            "cleanup.policy": "delete",
            "compression.type": "zstd",
            "max.message.bytes": int(self._settings.max_message_size),
            "min.insync.replicas": max(1, self._replication() - 1),
            # A writer's own clock must decide neither a record's arrival nor its expiry.
            "message.timestamp.type": "LogAppendTime",
        } | _OF_OWN_TOPICS.get(topic, {"retention.ms": int(hours * _HOUR_MS)})
        return {key: str(value) for key, value in config.items()}
