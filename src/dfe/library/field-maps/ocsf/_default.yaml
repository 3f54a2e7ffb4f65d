standard: ocsf
description: From ECS to OCSF's Network, Authentication, Process, DNS and HTTP activity classes.
mappings:
  activity_name: event.action
  device.hostname: host.name
  message: message
  metadata.event_code: event.code
  metadata.product.name: [observer.product, event.module]
  metadata.product.vendor_name: observer.vendor
  metadata.uid: _uuid
  status: event.outcome
  status_detail: event.reason
  time_dt: _timestamp
  # Network Activity
  connection_info.direction: network.direction
  connection_info.protocol_name: network.transport
  dst_endpoint.hostname: destination.domain
  dst_endpoint.ip: destination.ip
  dst_endpoint.mac: destination.mac
  dst_endpoint.port: destination.port
  src_endpoint.hostname: source.domain
  src_endpoint.ip: source.ip
  src_endpoint.mac: source.mac
  src_endpoint.port: source.port
  traffic.bytes: network.bytes
  traffic.bytes_in: destination.bytes
  traffic.bytes_out: source.bytes
  traffic.packets: network.packets
  # Authentication
  actor.user.name: user.name
  logon_type: winlog.logon.type
  user.domain: [user.target.domain, user.domain]
  user.name: [user.target.name, user.name]
  user.uid: [user.target.id, user.id]
  # Process Activity
  process.cmd_line: process.command_line
  process.file.path: process.executable
  process.name: process.name
  process.parent_process.cmd_line: process.parent.command_line
  process.parent_process.file.path: process.parent.executable
  process.parent_process.name: process.parent.name
  process.parent_process.pid: process.parent.pid
  process.pid: process.pid
  process.uid: process.entity_id
  # DNS Activity
  answers.rdata: dns.resolved_ip
  query.class: dns.question.class
  query.hostname: dns.question.name
  query.type: dns.question.type
  rcode: dns.response_code
  # HTTP Activity
  http_request.http_method: http.request.method
  http_request.referrer: http.request.referrer
  http_request.url.hostname: url.domain
  http_request.url.path: url.path
  http_request.url.query_string: url.query
  http_request.url.url_string: [url.full, url.original]
  http_request.user_agent: user_agent.original
  http_request.version: http.version
  http_response.code: http.response.status_code
  http_response.content_type: http.response.mime_type
  http_response.length: http.response.bytes
