"""A private Apache Kafka, in KRaft mode on loopback. Maven Central supplies the broker, and conda-forge any Java."""

import fcntl
import os
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from tests.support.server import eventually, free_ports

VERSION = "4.1.0"
USER, PASSWORD = "dfe-tests", "a-private-password"

_CACHE = Path(__file__).parents[2] / ".cache" / f"kafka-{VERSION}"
_JARS = (("org.apache.kafka", "kafka_2.13", VERSION), ("org.slf4j", "slf4j-simple", "1.7.36"))
_SMALL = ["-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]


@cache
def _java():
    """The command that runs one of Kafka's classes."""
    _CACHE.mkdir(parents=True, exist_ok=True)
    with (_CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        variables = dict(os.environ)
        if not (shutil.which("java") and shutil.which("mvn")):
            if not (_CACHE / "java" / "bin" / "mvn").exists():
                command = [
                    "micromamba",
                    "create",
                    "-qy",
                    "-p",
                    _CACHE / "java",
                    "-c",
                    "conda-forge",
                    "openjdk=17",
                    "maven",
                ]
                subprocess.run(command, check=True)
            variables["PATH"] = f"{_CACHE / 'java' / 'bin'}:{variables['PATH']}"
            variables["JAVA_HOME"] = str(_CACHE / "java" / "lib" / "jvm")
        if not (_CACHE / "fetched").exists():
            named = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>".format
            jars = "".join(f"<dependency>{named(*each)}</dependency>" for each in _JARS)
            pom = f"<modelVersion>4.0.0</modelVersion>{named('dfe', 'broker', 1)}<dependencies>{jars}</dependencies>"
            (_CACHE / "pom.xml").write_text(f"<project>{pom}</project>")
            fetch = ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=libs"]
            subprocess.run(fetch, cwd=_CACHE, env=variables, check=True)
            (_CACHE / "fetched").touch()
    return [shutil.which("java", path=variables["PATH"]), *_SMALL, "-cp", f"{_CACHE / 'libs'}/*"]


class Kafka:
    """With `certificate`, a PEM file of a key and its chain, it also listens at `secure` with TLS and SCRAM."""

    def __init__(self, folder, certificate=None):
        self.folder, (port, secure, controller) = folder, free_ports(3)
        self.address, self.secure, self.process = f"127.0.0.1:{port}", f"127.0.0.1:{secure}", None
        listeners = f"PLAINTEXT://{self.address}" + f",SASL_SSL://{self.secure}" * bool(certificate)
        properties = {
            "process.roles": "broker,controller", "node.id": 1, "log.dirs": folder / "logs",
            "controller.quorum.voters": f"1@127.0.0.1:{controller}", "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://127.0.0.1:{controller}", "advertised.listeners": listeners,
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
            "auto.create.topics.enable": "false", "log.cleaner.dedupe.buffer.size": 4 << 20,
            "offsets.topic.replication.factor": 1, "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1, "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1, "log.index.size.max.bytes": 1 << 20,
            # These only shorten the waits after a kill.
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500, "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000, "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
        }  # fmt: skip
        if certificate:
            login = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            properties |= {"ssl.keystore.type": "PEM", "ssl.keystore.location": certificate}
            properties["sasl.enabled.mechanisms"] = "SCRAM-SHA-512"
            properties["listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config"] = login
        folder.mkdir(parents=True, exist_ok=True)
        self._config = folder / "server.properties"
        self._config.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        formatting = ["format", "-t", "ZGZlLXRlc3RzLWNsdXN0ZQ", "-c", self._config]
        formatting += ["--add-scram", f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"]
        subprocess.run([*_java(), "kafka.tools.StorageTool", *formatting], check=True, stdout=subprocess.DEVNULL)
        self._client = {"bootstrap.servers": self.address, "log_level": 0}

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen([*_java(), "kafka.Kafka", self._config], stdout=log, stderr=log)

        def answers():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            with suppress(KafkaException):
                return self.admin().list_topics(timeout=1).brokers

        eventually(answers, 120)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def admin(self):
        return AdminClient(self._client)

    def topics(self):
        return set(self.admin().list_topics(timeout=20).topics)

    def produce(self, topic, *values, **options):
        producer = Producer(self._client | {"message.max.bytes": 32 << 20, "compression.type": "zstd"})
        for value in values:
            producer.produce(topic, value, **options)
        assert not producer.flush(30)

    def consumer(self, group):
        reading = {"group.id": group, "auto.offset.reset": "earliest", "enable.auto.commit": False}
        return Consumer(self._client | reading)

    def messages(self, topic, count, group="tests"):
        """The next that this group has not read, which are then committed."""
        consumer, found = self.consumer(group), []
        partitions = consumer.list_topics(topic, 20).topics[topic].partitions
        consumer.assign([TopicPartition(topic, number) for number in partitions])
        eventually(lambda: found.extend(consumer.consume(1000, 0.2)) or len(found) >= count)
        consumer.commit(
            offsets=[at for at in consumer.position(consumer.assignment()) if at.offset >= 0], asynchronous=False
        )
        consumer.close()
        return found
