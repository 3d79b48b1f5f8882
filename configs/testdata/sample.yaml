acs:
  url: https://acs.example.net/cwmp
  password: 1.10
device:
  oui: 001122
  serial: 0123456789012345678901
  model_name: Télé 4K
jitter: {boot_max: 1.5, network_max: 2m}
hooks:
  reboot: [/sbin/reboot, -d, 010, true]
identity:
  sources:
    - cpuinfo
    - file: /factory/sn
enable: no
port: 8080
values:
  Device.X_ACME.Mode: Eco
  device.x_acme.mode: 0x1F
