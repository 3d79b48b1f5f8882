# The emulated box of `make qemu` and `make qemu-test`. See docs/development.md.

acs:
  url: https://10.0.2.100/cwmp  # QEMU forwards this one address to the host.
  ca_file: /etc/stbagent/ca.pem
device:
  manufacturer: Acme
  oui: 00AB12
  product_class: QemuBox
  software_version_file: /etc/firmware-version
identity:
  sources:
    - uart: {port: /dev/ttyFactory, request: 'SN?\r', reply: 'SN=(\w+)\r'}

firmware:
  public_key: /etc/stbagent/firmware.pub
hooks:
  reboot: [/sbin/reboot]
  factory_reset: [/usr/libexec/stbagent/wipe.sh, -k, /data/stbagent, -k, /data/boot, -f, /data/stbagent/reset-done, /data]
  factory_reset_done: /data/stbagent/reset-done
  install_firmware: [/usr/sbin/slot, install]
  confirm_firmware: [/usr/sbin/slot, confirm]

state_dir: /data/stbagent
state_mount: /data
run_dir: /run/stbagent
