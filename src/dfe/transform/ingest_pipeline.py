"""An Elastic ingest pipeline as a source's transform."""

from typing import Any

import msgspec
import yaml

from dfe.elastic.errors import CompileError
from dfe.elastic.original import OriginalRule
from dfe.elastic.packages.go_yaml import load_yaml
from dfe.elastic.painless import to_json
from dfe.elastic.pipeline import Pipeline, Result
from dfe.elastic.values import deep_copy
from dfe.errors import Invalid, suggestion
from dfe.model.transform import Transform
from dfe.transform.contract import Event, EventFailed, Fields, Transformer
from dfe.transform.stock import Stock

_INLINE = "config"

encode = msgspec.json.Encoder(enc_hook=to_json).encode


class PipelineTransformer(Transformer):
    def __init__(self, transform: Transform, stock: Stock, traced: bool = False) -> None:
        super().__init__()
        self.encode = encode
        self._tags, self._conf = transform.tags, transform.conf
        entry, own, index = transform.variant or _INLINE, {}, "logs-generic-default"
        if transform.runs_named_pipelines:
            raise Invalid("this transform runs whichever pipeline each record names; give one as `variant`")
        if transform.variant is None:
            own = {_INLINE: _definition(transform.config)}
        elif integration := stock.integrations().get(entry):
            entry, own, index = integration["entry"], integration["pipelines"], integration["index"]
        elif entry not in stock.pipelines():
            hint = suggestion(entry, [*stock.integrations(), *stock.pipelines()]) or "; see `dfe integration install`"
            raise Invalid(f"no integration or pipeline is named `{entry}`{hint}")
        try:
            self.pipeline = Pipeline(entry, stock.pipelines(own), stock.environment, traced=traced)
        except CompileError as error:
            raise Invalid(str(error)) from None
        self.metadata, self._original = {"_index": index}, OriginalRule(self.pipeline.constant_fields)

    def run(self, fields: Fields) -> Result:
        if self._tags:
            own = fields.get("tags", [])
            own = own if isinstance(own, list) else [own]
            fields["tags"] = own + [tag for tag in self._tags if tag not in own]
        if self._conf:
            sent = fields.get("_conf")
            fields["_conf"] = (sent if isinstance(sent, dict) else {}) | deep_copy(self._conf)
        return self.pipeline.run(fields, self.metadata)

    def apply(self, event: Event) -> list[Event]:
        result = self.run(event.fields)
        if failure := result.failure:
            place = ", ".join(filter(None, (failure.pipeline, failure.processor_type, failure.tag)))
            raise EventFailed(f"{failure.message} (in {place})")
        if result.outcome == "dropped":
            return []
        fields = event.fields = result.document
        if self._conf:
            fields.pop("_conf", None)
        if result.outcome == "rerouted":
            index = str(result.metadata.get("_index"))
            return [Event(fields, event.origin, dataset=index.split("-")[1] if index.count("-") >= 2 else index)]
        return [self.finished(event)]

    def finished(self, event: Event) -> Event:
        fields = event.fields
        if self._original.apply(fields):
            self.counts["restored"] += 1
        elif isinstance(about := fields.get("event"), dict) and about.get("kind") == "pipeline_error":
            self.counts["handled"] += 1
        return event


def _definition(config: Any) -> Any:
    try:
        return load_yaml(config) if isinstance(config, str) else config
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Invalid(f"the pipeline is neither YAML nor JSON: {error}") from None
