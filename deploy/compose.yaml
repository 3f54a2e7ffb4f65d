# Every role, with one Kafka broker and one ClickHouse server. Set DFE_ADMIN_TOKEN and DFE_STORE_PASSWORD, then:
#   docker compose -f deploy/compose.yaml up --build --scale loader=2
name: dfe

x-role: &role
  image: dfe
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on: [api]
  environment:
    DFE_ADMIN_TOKEN: ${DFE_ADMIN_TOKEN:?choose the admin's token}
    DFE_CLUSTER_API_URL: http://api:8000
    DFE_KAFKA_BROKERS: kafka:9092
    DFE_STORE_URL: http://clickhouse:8123
    DFE_STORE_USER: dfe
    DFE_STORE_PASSWORD: ${DFE_STORE_PASSWORD:?choose ClickHouse's password}
    DFE_ARCHIVE_URL: /var/lib/dfe-archive

services:
  api:
    <<: *role
    build: {context: .., dockerfile: deploy/Dockerfile}
    pull_policy: build
    command: [serve, --role, api]
    depends_on: [kafka, clickhouse]
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["definitions:/var/lib/dfe", "archive:/var/lib/dfe-archive"]
  receiver:
    <<: *role
    command: [serve, --role, receiver]
    ports: ["127.0.0.1:8080:8080"]
  transform:
    <<: *role
    command: [serve, --role, transform]
  loader:
    <<: *role
    command: [serve, --role, loader]
  archiver:
    <<: *role
    command: [serve, --role, archiver]
    volumes: ["archive:/var/lib/dfe-archive"]
  fetcher:
    <<: *role
    command: [serve, --role, fetcher]
  hunts:
    <<: *role
    command: [serve, --role, hunts]

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # With one broker, only a synced write survives a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
  clickhouse:
    image: clickhouse/clickhouse-server:26.11
    restart: unless-stopped
    environment:
      CLICKHOUSE_USER: dfe
      CLICKHOUSE_PASSWORD: ${DFE_STORE_PASSWORD}
      CLICKHOUSE_DEFAULT_ACCESS_MANAGEMENT: 1
    ulimits:
      nofile: {soft: 262144, hard: 262144}
    volumes:
      - clickhouse:/var/lib/clickhouse
      - ./clickhouse/profile.xml:/etc/clickhouse-server/users.d/dfe-profile.xml:ro

volumes: {archive: {}, clickhouse: {}, definitions: {}, kafka: {}}
