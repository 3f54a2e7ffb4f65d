standard: cim
description: From ECS to Splunk's Network Traffic, Authentication, Endpoint, Network Resolution and Web models.
mappings:
  _time: _timestamp
  action: [event.action, event.outcome]
  dest: [destination.domain, destination.ip, url.domain, host.name]
  dvc: [observer.hostname, observer.name]
  src: [source.domain, source.ip]
  user: user.name
  vendor_product: [observer.product, event.module]
  # Network Traffic
  app: [network.application, network.protocol]
  bytes: [network.bytes, http.response.bytes]
  bytes_in: destination.bytes
  bytes_out: source.bytes
  dest_ip: destination.ip
  dest_mac: destination.mac
  dest_port: destination.port
  direction: network.direction
  packets: network.packets
  protocol: network.type
  rule: rule.name
  src_ip: source.ip
  src_mac: source.mac
  src_port: source.port
  transport: network.transport
  # Authentication
  reason: event.reason
  signature_id: event.code
  src_user: source.user.name
  user_id: user.id
  # Endpoint processes
  original_file_name: process.pe.original_file_name
  parent_process: process.parent.command_line
  parent_process_id: process.parent.pid
  parent_process_name: process.parent.name
  parent_process_path: process.parent.executable
  process: process.command_line
  process_current_directory: process.working_directory
  process_guid: process.entity_id
  process_hash: [process.hash.sha256, process.hash.sha1, process.hash.md5]
  process_id: process.pid
  process_name: process.name
  process_path: process.executable
  # Network Resolution
  answer: dns.resolved_ip
  message_type: dns.type
  query: dns.question.name
  record_type: dns.question.type
  reply_code: dns.response_code
  transaction_id: dns.id
  # Web
  http_content_type: http.response.mime_type
  http_method: http.request.method
  http_referrer: http.request.referrer
  http_user_agent: user_agent.original
  status: http.response.status_code
  uri_path: url.path
  uri_query: url.query
  url: [url.full, url.original]
  url_domain: url.domain
