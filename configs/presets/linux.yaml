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
  # This erases /data and reboots. Add a -k for whatever else is not the subscriber's,
  # such as keys and calibration. The agent then forgets its own settings.
  factory_reset: [/usr/libexec/stbagent/wipe.sh, -k, /data/stbagent, -k, /data/stbagent-slot, -k, /data/rauc.status,
                  -d, /usr/share/factory/data, -f, /data/stbagent/reset-done, /data]
  factory_reset_done: /data/stbagent/reset-done
  # docs/installers.md has the boot script and the units that go with these, and the same for RAUC.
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
