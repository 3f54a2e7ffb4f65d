# A base for an overlay to set the image, the addresses of Kafka and ClickHouse, and the replicas. It needs a Secret:
#   kubectl create secret generic dfe-secrets --from-literal=DFE_ADMIN_TOKEN=... --from-literal=DFE_STORE_PASSWORD=...
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [api.yaml, ingest-tokens.yaml, receiver.yaml, workers.yaml]
labels:
  - pairs: {app.kubernetes.io/name: dfe}
    includeSelectors: true
configMapGenerator:
  - name: dfe-settings
    literals:
      - DFE_CLUSTER_API_URL=http://dfe-api:8000
      - DFE_KAFKA_BROKERS=kafka:9092
      - DFE_STORE_URL=http://clickhouse:8123
      - DFE_STORE_USER=dfe
      - DFE_ARCHIVE_URL=s3://dfe-archive
      - DFE_INGEST_REQUIRE_AUTH=true
      # Unset, they would follow the node's cores.
      - DFE_INGEST_WORKERS=1
      - DFE_TRANSFORM_WORKERS=1
patches:
  - path: every-role.yaml
    target: {kind: Deployment}
