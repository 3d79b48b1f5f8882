# An Enigma2 receiver; install with INIT=sysvinit. Tried only on fixtures.
# Fill in acs, device and firmware.public_key, then run `stbagent check`.

acs:
  url: https://acs.example.net/cwmp
device:
  manufacturer: Acme
  oui: 00AB12
  product_class: Box
identity:
  sources: [enigma2, device_tree, mac]
platform:
  # The image may start from a stale saved time. Unless an NTP daemon runs (`ntpd -q` is
  # none), name a clock_set_file, or the dates of certificates are never checked.
  clock_trust: set

firmware:
  public_key: ""  # Upgrades are refused without one.
hooks:
  reboot: [/sbin/reboot]
  # This erases settings, channels, timers, networks, recordings and backups, and reboots.
  factory_reset: [/usr/libexec/stbagent/enigma2.sh, -f, /var/lib/stbagent/reset-done,
                  erase, /etc/enigma2, /media/hdd/movie, /media/hdd/timeshift, /media/hdd/backup]
  factory_reset_done: /var/lib/stbagent/reset-done
  # With one slot there is no rollback, and a new version number is the verdict.
  install_firmware: [/usr/libexec/stbagent/enigma2.sh, -s, /var/lib/stbagent, install]

# Enigma2 sets the time zone and the clock itself. See docs/settings.md.
vendor:
  write_hooks:
    - {path: Device.DNS.Client., command: [/usr/libexec/stbagent/dns.sh], network: true, steps: true}
    - {path: Device.WiFi., command: [/usr/libexec/stbagent/wifi.sh], network: true, steps: true}

# The state is on flash, so that saving it wakes no disk. ofgwrite replaces the whole
# root, so a copy of it and the image go on the disk or USB stick.
state_dir: /var/lib/stbagent
state_copy: /media/hdd/stbagent
download_dir: /media/hdd/stbagent
state_mount: /media/hdd
run_dir: /var/run/stbagent
