%YAML 1.1
---
x-login: &login {username: 007, password: 1.10}
x-empty: &empty
x-fast: &fast {enable: On, interval: 1 h 30 m}
x-slow: &slow {enable: N, interval: 86_400}
x-text: &text {type: string, writable: yes}
acs:
  <<: *login
  url: >-
    https://127.0.0.1:8443/cwmp
  cwmp_version: 1.0
  timeout: '45'
  legacy_tls: Y
  fallback_after: 0
device:
  manufacturer: "T\u00e9l\u00e9 & Fils"
  oui: 001122
  product_class: 1.10
  serial: 12E345
  description: no
  provisioning_code: 0x1F
  model_name: 2024-01-02
  hardware_version: !!str 1_000
identity:
  sources:
    - CPUinfo
    - {file: /factory/sn, pattern: 'SN=(\w+)'}
    - command: [/bin/echo, 010, ~, null, true, '']
      timeout: 1.5
    - uart: {port: /dev/ttyS9, request: 'ID?\r\xA5', reply: '(\d+)', parity: EVEN, baud: 09600}
    -
  placeholders: 000000
jitter: {boot_min: 0, boot_max: 2.5, network_max: 0, wakeup_max: ~, address_max: ''}
retry: {minimum_wait: +10, multiplier: 2_500.0}
periodic: {<<: [*fast, *slow]}
heartbeat: {<<: *slow, enable: 1}
standby:
notifications: ''
connection_request: {<<: *login, algorithm: sha-256, max_per_minute: 0x10, udp: off}
stun: {port: 03478, password: *empty, server: }
hooks: {reboot: [/bin/true, -d, 010], factory_reset: []}
upload: {log_files: /var/log/messages}
data_model: {root: Device:2}
stb_service: {fixed: [Capabilities.VideoOutput.HDCP = 2.20]}
vendor:
  parameters:
    - {<<: *text, name: Device.X_001122_Version, value: 1.10}
    - {<<: *text, name: Device.X_001122_Empty, value: ''}
    - {<<: *text, name: Device.X_001122_PIN, value: 0042, secret: true}
    - {name: Device.X_001122_Level, type: int, min: -010, max: 0, value: -3}
    - {name: Device.X_001122_Mode, enum: [on, off, 01], value: off}
status:
  brokers: mqtt://127.0.0.1
  groups:
    Box: [Device.DeviceInfo.UpTime]
    box: Device.DeviceInfo.SoftwareVersion
    007: [Device.DeviceInfo.]
log: {level: Warn, format: JSON}
...
---
