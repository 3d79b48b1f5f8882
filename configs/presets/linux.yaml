# A Linux box with two root slots, SWUpdate and a data partition at /data.
# Fill in acs, device and firmware.public_key, then run `stbagent check`.

acs:
  url: https://acs.example.net/cwmp
device:
  manufacturer: Acme
  oui: 00AB12
  product_class: Box

firmware:
  public_key: ""  # Upgrades are refused without one.
hooks:
  reboot: [/sbin/reboot]
  # The agent then forgets its own settings. Name a program that resets the rest.
  factory_reset: [/bin/true]
  # For RAUC: [/usr/libexec/stbagent/rauc.sh, install, /data/stbagent-slot], and likewise confirm.
  install_firmware: [/usr/libexec/stbagent/swupdate.sh, install]
  confirm_firmware: [/usr/libexec/stbagent/swupdate.sh, confirm]

# These edit files in /etc, which must be links to /data to outlast an upgrade.
# See docs/settings.md.
vendor:
  write_hooks:
    - {path: Device.Time., command: [/usr/libexec/stbagent/time.sh]}
    - {path: Device.DNS.Client., command: [/usr/libexec/stbagent/dns.sh], network: true, steps: true}
    - {path: Device.WiFi., command: [/usr/libexec/stbagent/wifi.sh], network: true, steps: true}

state_dir: /data/stbagent  # Both slots mount it, and flashing spares it.
state_mount: /data
run_dir: /run/stbagent
