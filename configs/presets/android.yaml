# An Amlogic or other Android box with a recovery partition; install with
# INIT=android. Tried only on fixtures. Fill in acs, device, name_servers and
# firmware.public_key, then run `stbagent check`.

acs:
  url: https://acs.example.net/cwmp
device:
  manufacturer: Acme
  oui: 00AB12
  product_class: Box
identity:
  # Amlogic's bootloader passes its usid key as androidboot.serialno. There is no
  # mac here, since that bootloader makes one up when none is burned in.
  sources:
    - cmdline
    - command: [/system/bin/getprop, ro.serialno]
platform:
  name_servers: [192.0.2.53]  # The operator's, since Android has no resolv.conf.

firmware:
  public_key: ""  # Upgrades are refused without one.
hooks:
  reboot: [/system/bin/reboot]
  # Recovery wipes /data, and the agent's state with it.
  factory_reset: [/system/libexec/stbagent/android-recovery.sh, reset, /cache/recovery]
  # Nothing makes this file, so a reset whose state has outlasted the reboot is run again.
  factory_reset_done: /data/misc/stbagent/reset-done
  install_firmware: [/system/libexec/stbagent/android-recovery.sh, install, /cache/recovery]
  confirm_firmware: [/system/libexec/stbagent/android-recovery.sh, confirm, /cache/recovery]

state_dir: /data/misc/stbagent
state_mount: /data
download_dir: /cache/stbagent  # Recovery can read it.
run_dir: /dev/stbagent         # Android has no /run, and /dev is a tmpfs.
